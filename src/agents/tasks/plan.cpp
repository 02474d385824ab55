#include "agents/tasks/plan.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <set>

#include "agents/project/records.h"
#include "base/crypto.h"
#include "base/text.h"
#include "model/limits.h"

namespace kslate::agents {
namespace {

constexpr size_t kMadeIdBytes = 32;
constexpr size_t kHashDigits = 6;
constexpr size_t kDetailsBytes = 256 << 10;

void check_needs_exist(Client& client, const TaskText& task, std::set<std::string>& known) {
  for (const std::string& need : task.needs) {
    if (known.insert(need).second && !find_task(client, need, "work"))
      throw malformed(fmt::format("{} needs {}, and there is no such task", in_quotes(task.id), in_quotes(need)));
  }
}

std::string id_from_title(std::string_view title) {
  std::string id;
  for (const char letter : title) {
    if (absl::ascii_isalnum(letter)) {
      id += absl::ascii_tolower(letter);
    } else if (!id.empty() && !id.ends_with('-')) {
      id += '-';
    }
  }
  if (id.size() > kMadeIdBytes) id.resize(std::min(id.rfind('-', kMadeIdBytes), kMadeIdBytes));
  if (id.ends_with('-')) id.pop_back();
  return id.empty() ? "task-" + sha256_hex(title).substr(0, kHashDigits) : id;
}

TaskText task_named(TaskText task, const std::string& id) {
  task.id = id;
  return task;
}

/// The writes for the tasks that are new, in the order of their needs.
std::vector<Json::Array> writes_to_add(Client& client, const std::vector<TaskText>& tasks) {
  std::set<std::string> known;
  for (const TaskText& task : tasks) known.insert(task.id);
  std::vector<Json::Array> groups;
  for (const size_t index : in_order_of_needs(tasks)) {
    const TaskText& task = tasks[index];
    check_needs_exist(client, task, known);
    const std::optional<Task> old = find_task(client, task.id);
    Json::Array writes = writes_for(task, old);
    if (old && !writes.empty()) {
      throw Refusal(Code::kStale, fmt::format("there is a different task {} already ({}): {}. Choose another id",
                                              in_quotes(task.id), old->state, in_quotes(old->title)));
    }
    if (!old) groups.push_back(std::move(writes));
  }
  return groups;
}

}  // namespace

void make_ids(Client& client, std::vector<TaskText>& tasks) {
  for (TaskText& task : tasks) {
    const std::string stem = id_from_title(task.title);
    for (int number = 1; task.id.empty(); ++number) {
      std::string id = number == 1 ? stem : fmt::format("{}-{}", stem, number);
      if (std::ranges::count(tasks, id, &TaskText::id) > 0) continue;
      const std::optional<Task> old = find_task(client, id);
      if (!old || (old->title == task.title && (!old->is_closed() || writes_for(task_named(task, id), old).empty())))
        task.id = std::move(id);
    }
  }
}

void check_text(const TaskText& task) {
  task_record(task.id);
  const auto refuse = [&](std::string_view why) { throw malformed(fmt::format("{} {}", in_quotes(task.id), why)); };
  if (!is_utf8(task.title) || !is_utf8(task.details)) refuse("has text that is not UTF-8");
  if (is_blank(task.title)) refuse("needs a title");
  if (task.title.size() > kTitleBytes)
    refuse(fmt::format("has a title of over {} bytes; use the details", kTitleBytes));
  if (task.details.size() > kDetailsBytes) refuse(fmt::format("has details of over {} bytes", kDetailsBytes));
  if (task.needs.size() > limits::kNeeds) refuse(fmt::format("has more than {} needs", limits::kNeeds));
  for (const std::string& need : task.needs) task_record(need);
}

std::vector<size_t> in_order_of_needs(const std::vector<TaskText>& tasks) {
  std::map<std::string_view, size_t> index_of;
  for (const TaskText& task : tasks) {
    if (!index_of.emplace(task.id, index_of.size()).second)
      throw malformed(fmt::format("two tasks have the id {}", in_quotes(task.id)));
  }
  enum Mark : char { kNew, kOnPath, kPlaced };
  std::vector<Mark> marks(tasks.size(), kNew);
  std::vector<size_t> order;
  // Each step is a task, and how many of its needs have been followed.
  std::vector<std::pair<size_t, size_t>> path;
  const auto visit = [&](size_t index) {
    if (marks[index] == kOnPath) {
      std::vector<std::string_view> ids;
      for (auto step = std::ranges::find(path, index, &std::pair<size_t, size_t>::first); step != path.end(); ++step)
        ids.emplace_back(tasks[step->first].id);
      ids.emplace_back(tasks[index].id);
      throw Refusal(Code::kCycle, "these tasks need each other in a circle: " + some_of(ids));
    }
    if (marks[index] == kPlaced) return;
    marks[index] = kOnPath;
    path.emplace_back(index, 0);
  };
  for (size_t start = 0; start < tasks.size(); ++start) {
    for (visit(start); !path.empty();) {
      const size_t index = path.back().first;
      const size_t followed = path.back().second++;
      if (followed == tasks[index].needs.size()) {
        marks[index] = kPlaced;
        order.push_back(index);
        path.pop_back();
      } else if (const auto need = index_of.find(tasks[index].needs[followed]); need != index_of.end()) {
        visit(need->second);
      }
    }
  }
  return order;
}

Json::Array writes_for(const TaskText& task, const std::optional<Task>& old, std::string_view evidence) {
  const TaskText blank{.priority = nullptr};
  const TaskText& before = old ? *old : blank;
  Json::Array writes;
  const auto put = [&](std::string_view field, const Json& value, const Json& present) {
    if (value == present) return;
    Json members = Json::object({{"value", value}, {"expected_version", old ? old->version_of(field) : 0}});
    if (!evidence.empty()) members.add("evidence", evidence);
    writes.push_back(write_of("put", task_record(task.id), field, std::move(members)));
  };
  put("title", task.title, before.title);
  put("details", task.details, before.details);
  put("rank", task.priority, before.priority);
  put("after", to_json(task.needs), to_json(before.needs));
  return writes;
}

void apply_groups(Client& client, const std::vector<Json::Array>& groups) {
  Json::Array batch;
  size_t bytes = 0;
  for (const Json::Array& group : groups) {
    const size_t size = compact(group).size();
    const bool fits =
        batch.size() + group.size() <= limits::kTransactionWrites && bytes + size < limits::kBodyBytes / 2;
    if (!fits && !batch.empty()) {
      client.ask(transaction_of(std::exchange(batch, {})));
      bytes = 0;
    }
    batch.insert(batch.end(), group.begin(), group.end());
    bytes += size;
  }
  if (!batch.empty()) client.ask(transaction_of(std::move(batch)));
}

size_t add_tasks(Client& client, const std::vector<TaskText>& tasks) {
  std::ranges::for_each(tasks, check_text);
  // Another caller may be adding the same tasks. Each lost race leaves fewer to add.
  for (size_t missing = SIZE_MAX;;) {
    const std::vector<Json::Array> groups = writes_to_add(client, tasks);
    try {
      apply_groups(client, groups);
      return groups.size();
    } catch (const Refusal& refusal) {
      if (refusal.code != Code::kStale || groups.size() >= std::exchange(missing, groups.size())) throw;
    }
  }
}

void edit_task(Client& client, const Task& old, const TaskText& wanted) {
  check_text(wanted);
  std::set<std::string> known(old.needs.begin(), old.needs.end());
  check_needs_exist(client, wanted, known);
  Json::Array writes = writes_for(wanted, old);
  if (writes.empty()) return;
  if (old.state == "done") {
    throw Refusal(Code::kIllegalTransition,
                  fmt::format("{} is done; to have it done again, `kslate task retry` it first", in_quotes(old.id)));
  }
  // The task may be finished between the read and the write.
  writes.front().add("based_on", Json::Array(1, to_json(Premise{"work", old.version_of("work")})));
  client.ask(transaction_of(std::move(writes)));
}

}  // namespace kslate::agents
