#include "agents/tasks/import.h"

#include <fmt/format.h>

#include "agents/project/records.h"
#include "agents/tasks/plan.h"
#include "api/reads.h"
#include "api/writes.h"
#include "base/text.h"

namespace kslate::agents {
namespace {

constexpr std::string_view kEvidenceOpening = "imported from ";
constexpr std::string_view kTextFields = "title,details,after,rank,work";

bool is_imported(const Task& task, std::string_view field) {
  return task.version_of(field) == 0 || field_in(task.record, field).text("evidence").starts_with(kEvidenceOpening);
}

/// Whether it is unfinished, and only imports have changed its state.
bool is_left_to_imports(Client& client, const Task& task) {
  if (task.version_of("work") == 0 || task.state == "done") return task.state != "done";
  bool is_theirs = true;
  client.for_each(call_on(op<api::History>(), task_record(task.id)), "rows", [&](const Json& row) {
    const bool changed_state = row.text("field") == "work" && row.text("outcome") == "APPLIED";
    if (changed_state && !row.text("evidence").starts_with(kEvidenceOpening)) is_theirs = false;
  });
  return is_theirs;
}

/// Keeps what has been edited here.
void keep_edits(ForeignTask& task, const Task& old) {
  if (!is_imported(old, "title")) task.title = old.title;
  if (!is_imported(old, "details")) task.details = old.details;
  if (!is_imported(old, "rank")) task.priority = old.priority;
  if (!is_imported(old, "after")) task.needs = old.needs;
}

class Importer {
 public:
  Importer(Client& client, std::string_view source)
      : client_(client), evidence_(fmt::format("{}{}", kEvidenceOpening, source)) {}

  /// False if there is nothing to write.
  bool take(const ForeignTask& task, std::optional<Task> old) {
    const bool is_ours = !old || is_left_to_imports(client_, *old);
    const bool returns = is_ours && old && old->state == "cancelled" && task.status != ForeignTask::kSetAside;
    if (returns) old = bring_back(*old);
    const bool is_untouched = is_ours && !(old && old->is_closed());
    const bool is_new = !old || old->title.empty();
    if (task.status == ForeignTask::kSetAside && is_untouched) old = set_aside(task, old);
    const bool finishes = task.status == ForeignTask::kDone && is_untouched;
    Json::Array writes = finishes ? finishing_writes(task, old) : writes_for(task, old, evidence_);
    if (old && !writes.empty())
      writes.front().add("based_on", Json::Array(1, to_json(Premise{"work", old->version_of("work")})));
    const bool changes = returns || !writes.empty() || (task.status == ForeignTask::kSetAside && is_untouched);
    groups_.push_back(std::move(writes));
    for (const std::string& note : is_new ? task.notes : std::vector<std::string>())
      groups_.push_back({write_of("append", task_record(task.id), "notes", with_evidence({{"value", note}}))});
    // What follows the release is written on the version that the transaction left, which is not known before.
    if (finishes && old && !task.needs.empty()) restore_needs(task);
    return changes;
  }

  void flush() { apply_groups(client_, std::exchange(groups_, {})); }

 private:
  Json with_evidence(std::initializer_list<Json::Member> members) const {
    return Json::object(members).add("evidence", evidence_);
  }

  /// A new task is cancelled before it has a title, so that it is never on offer.
  Task set_aside(const ForeignTask& task, const std::optional<Task>& old) {
    if (!old) groups_.push_back(writes_for({.id = task.id, .priority = task.priority}, {}, evidence_));
    flush();
    client_.ask(call_with(op<api::Cancel>(), task_record(task.id), "work",
                          Json::object({{"evidence", fmt::format("{}, where it is {}", evidence_, task.status_word)},
                                        {"expected_version", old ? old->version_of("work") : 0}})));
    return read_task(client_, task.id);
  }

  Task bring_back(const Task& old) {
    flush();
    client_.ask(call_with(op<api::Retry>(), task_record(old.id), "work",
                          with_evidence({{"expected_version", old.version_of("work")}})));
    return read_task(client_, old.id);
  }

  /// The needs are written last, since a task with an open need cannot be claimed.
  Json::Array finishing_writes(const ForeignTask& task, const std::optional<Task>& old) const {
    const std::string record = task_record(task.id);
    TaskText without_needs = task;
    without_needs.needs.clear();
    Json::Array writes = writes_for(without_needs, old, evidence_);
    writes.push_back(write_of("claim", record, "work", with_evidence({})));
    if (!task.result.empty())
      writes.push_back(write_of("put", record, "result", with_evidence({{"value", task.result}})));
    writes.push_back(write_of("claim", record, "work", with_evidence({{"lease_seconds", 0}, {"done", true}})));
    if (!old && !task.needs.empty()) writes.push_back(needs_write(task, 0));
    return writes;
  }

  Json needs_write(const ForeignTask& task, int64_t version) const {
    return write_of("put", task_record(task.id), "after",
                    with_evidence({{"value", to_json(task.needs)}, {"expected_version", version}}));
  }

  void restore_needs(const ForeignTask& task) {
    flush();
    groups_.push_back({needs_write(task, read_task(client_, task.id).version_of("after"))});
  }

  Client& client_;
  std::string evidence_;
  std::vector<Json::Array> groups_;
};

}  // namespace

Imported import_tasks(Client& client, ForeignTasks read) {
  for (const ForeignTask& task : read.tasks) check_text(task);
  const std::vector<size_t> order = in_order_of_needs({read.tasks.begin(), read.tasks.end()});
  std::map<std::string, Task> present;
  for (const Task& task : list_tasks(client, Which::kAll, kTextFields)) present.emplace(task.id, task);

  Imported imported{.remarks = std::move(read.remarks)};
  Importer importer(client, read.source);
  for (const size_t index : order) {
    ForeignTask& task = read.tasks[index];
    const auto found = present.find(task.id);
    if (found == present.end()) {
      importer.take(task, std::nullopt);
      ++imported.added;
      continue;
    }
    const Task& old = found->second;
    const bool is_another = !is_imported(old, "title") && !is_imported(old, "rank");
    if (is_another)
      imported.remarks.push_back(fmt::format("{} is left as it is here: {}", task.id, in_quotes(old.title)));
    if (task.status == ForeignTask::kOpen && old.is_closed() && !is_left_to_imports(client, old))
      imported.remarks.push_back(fmt::format("{} is open in the file, and stays {} here", task.id, old.state));
    keep_edits(task, old);
    const bool is_kept = is_another || old.state == "done" || old.state == "held";
    ++(!is_kept && importer.take(task, old) ? imported.updated : imported.unchanged);
  }
  importer.flush();
  return imported;
}

}  // namespace kslate::agents
