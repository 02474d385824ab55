#include "agents/tasks/task.h"

#include <fmt/format.h>

#include "agents/project/policy.h"
#include "agents/project/project.h"
#include "agents/project/records.h"
#include "api/reads.h"
#include "api/request.h"
#include "base/text.h"
#include "model/record_class.h"

namespace kslate::agents {
namespace {

constexpr size_t kLeastQuoteBytes = 200;

std::string state_named(std::string_view state) {
  return state == "free" || state == "lapsed" ? "ready" : std::string(state);
}

Json in_states(Json::Array states) { return Json::object({{"work", Json::object({{"in", std::move(states)}})}}); }

/// The newest notes that fit, oldest first.
std::string notes_text(const Task& task, size_t most_bytes) {
  const Json& notes = field_in(task.record, "notes");
  const Json::Array& entries = notes.at("entries").as_array();
  std::string text;
  auto entry = entries.rbegin();
  for (; entry != entries.rend() && text.size() < most_bytes; ++entry) {
    if (entry->find("value") == nullptr) continue;
    text.insert(0,
                fmt::format("\nNote by {}:\n{}", name_of(entry->text("author")),
                            quoted_lines(entry->text("value"), std::max(kLeastQuoteBytes, most_bytes - text.size()))));
  }
  const bool is_whole = entry == entries.rend() && notes.find("truncated") == nullptr;
  return is_whole ? text : "\n(Earlier notes are left out.)" + text;
}

std::string needs_text(Client& client, const Task& task, size_t most_bytes) {
  std::string text;
  for (size_t index = 0; index < task.needs.size(); ++index) {
    if (text.size() > most_bytes)
      return text + fmt::format("\n({} more needs are left out.)", task.needs.size() - index);
    const std::string& id = task.needs[index];
    const auto need = id.find('/') == std::string::npos ? find_task(client, id, "title,work,result") : std::nullopt;
    text += fmt::format("\nNeeds {}", id);
    if (need) text += fmt::format(" ({}): {}", need->state, printable(need->title));
    if (need && !need->result.empty())
      text += "\n" + quoted_lines(need->result, std::max(kLeastQuoteBytes, most_bytes / task.needs.size()));
  }
  return text;
}

}  // namespace

Task::Task(Json shown)
    : TaskText{std::string(id_of(shown.text("record"))),
               text_in(shown, "title"),
               text_in(shown, "details"),
               {},
               value_in(shown, "rank")},
      result(text_in(shown, "result")),
      record(std::move(shown)) {
  if (const Json& after = value_in(record, "after"); after.is_array()) {
    for (const Json& need : after.as_array()) needs.push_back(spelled(need));
  }
  const Json& work = field_in(record, "work");
  state = state_named(work.text("state"));
  if (state == "held") holder = name_of(work.text("owner"));
  error = work.text("error");
  is_outdated = work.find("outdated") != nullptr;
  if (const Json* waited = work.find("blocked_by")) {
    for (const Json& need : waited->as_array()) {
      const std::string_view why = need.text("state");
      blocked_by.emplace_back(id_of(need.text("record")));
      if (!why.empty() && why != "open") stuck_needs.push_back(fmt::format("{} is {}", blocked_by.back(), why));
    }
  }
}

int64_t Task::version_of(std::string_view field) const { return field_in(record, field).at("version").as_int64(); }

std::string task_record(std::string_view id) {
  if (id.empty() || id.find('/') != std::string_view::npos)
    throw malformed(fmt::format("{} cannot be a task's id, which is some text with no /", in_quotes(id)));
  check_id(id);
  return record_name(kTasksClass, id);
}

std::optional<Task> find_task(Client& client, std::string_view id, std::string_view fields) {
  std::optional<Json> record = read_record(client, task_record(id), fields);
  return record ? std::optional<Task>(std::move(*record)) : std::nullopt;
}

Task read_task(Client& client, std::string_view id) {
  if (std::optional<Task> task = find_task(client, id)) return std::move(*task);
  throw Refusal(Code::kNotFound, "there is no task " + in_quotes(id));
}

std::vector<Task> list_tasks(Client& client, Which which, std::string_view fields) {
  Json where = Json::object();
  if (which == Which::kReady) where = in_states({"free", "lapsed"});
  if (which == Which::kOpen)
    where = in_states({"free", "lapsed", "held", "parked", "blocked", "delayed", "incomplete"});
  std::multimap<std::pair<double, std::string>, Task> ordered;
  for (Json& record : list_records(client, kTasksClass, where, fields)) {
    Task task(std::move(record));
    const std::pair rank(task.priority.is_number() ? task.priority.as_double() : HUGE_VAL,
                         std::string(task.record.text("created_at")));
    ordered.emplace(rank, std::move(task));
  }
  std::vector<Task> tasks;
  tasks.reserve(ordered.size());
  for (auto& [rank, task] : ordered) tasks.push_back(std::move(task));
  return tasks;
}

std::vector<Task> first_ready(Client& client, int64_t count) {
  std::vector<Task> tasks;
  const Json query =
      Json::object({{"where", in_states({"free", "lapsed"})}, {"order", "rank"}, {"fields", kListedFields}});
  client.for_each(
      {.op = op<api::ListRecords>(), .class_name = kTasksClass, .members = query}, "records",
      [&](const Json& record) { tasks.emplace_back(record); }, count);
  return tasks;
}

Counts count_tasks(Client& client) {
  Counts counts;
  Call call{.op = op<api::CountRecords>(), .class_name = kTasksClass};
  client.for_each_page(call, [&](const Json& page) {
    for (const auto& [state, count] : page.at("states").at("work").as_object())
      counts[state_named(state)] += count.as_int64();
    return true;
  });
  return counts;
}

std::string counts_text(const Counts& counts) {
  std::vector<std::string> parts;
  for (const char* state : {"ready", "held", "blocked", "delayed", "incomplete", "parked", "done", "cancelled"}) {
    if (counts.contains(state)) parts.push_back(fmt::format("{} {}", counts.at(state), state));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

Json checkpoint_of(Client& client, const Task& task) {
  Reply reply =
      client.send(call_with(op<api::Resume>(), task_record(task.id), "", Json::object({{"role", "agent"}})), {});
  if (reply.refused_with(Code::kNotFound)) return {};
  if (reply.refusal) throw std::move(*reply.refusal);
  const Json* document = reply.answer.find("document");
  if (document == nullptr) return {};
  const Json* text = document->find("text");
  return Json::object({{"author", name_of(reply.answer.text("author"))}, {"text", spelled(text ? *text : *document)}});
}

std::string state_text(const Task& task) {
  std::string text = task.state;
  if (!task.holder.empty()) text += " by " + task.holder;
  if (!task.blocked_by.empty()) text += " by " + some_of({task.blocked_by.begin(), task.blocked_by.end()});
  if (!task.stuck_needs.empty()) text += " (" + some_of({task.stuck_needs.begin(), task.stuck_needs.end()}) + ")";
  return task.is_outdated ? text + ", outdated" : text;
}

std::string describe_task(Client& client, const Task& task, size_t part_bytes) {
  std::string text = fmt::format("Task {}: {}", task.id, printable(task.title));
  if (!task.details.empty()) text += "\n" + quoted_lines(task.details, 3 * part_bytes);
  if (!task.error.empty()) text += "\nThe last attempt failed:\n" + quoted_lines(task.error, part_bytes / 4);
  text += needs_text(client, task, part_bytes) + notes_text(task, part_bytes);
  if (task.state == "done")
    return task.result.empty() ? text : text + "\nResult:\n" + quoted_lines(task.result, part_bytes);
  if (const Json saved = checkpoint_of(client, task); !saved.is_null())
    text += fmt::format("\nCheckpoint by {}:\n{}", saved.text("author"), quoted_lines(saved.text("text"), part_bytes));
  return text;
}

}  // namespace kslate::agents
