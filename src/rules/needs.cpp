#include "rules/needs.h"

#include <fmt/format.h>

#include <deque>

#include "base/text.h"
#include "model/limits.h"
#include "rules/access.h"

namespace kslate {
namespace {

/// A task of one record.
using Task = std::pair<std::string, const Field*>;

Check check_class_of(const std::string& need, const Field& task, const Situation& situation) {
  const std::vector<const Field*> needed = tasks_needed(*situation.catalog, need, task.name);
  if (needed.empty()) return unfit("needs", fmt::format("the need {} names no class that has a task", in_quotes(need)));
  if (class_of(need) == situation.definition.name) return {};
  const Access access(*situation.catalog->find(class_of(need)), situation.who);
  if (std::ranges::all_of(needed, [&](const Field* other) { return access.can_read(other->name); })) return {};
  return scope_denied(situation.who, "make a task need " + need);
}

/// CYCLE, with the records on the way if the author may read all of their needs.
Refusal cycle_through(const Task& start, const std::map<Task, Task>& reached_from, const Situation& situation) {
  std::vector<std::string> path{start.first};
  bool is_readable = true;
  for (Task task = reached_from.at(start); task != start; task = reached_from.at(task)) {
    path.push_back(task.first);
    const Access access(*situation.catalog->find(class_of(task.first)), situation.who);
    is_readable = is_readable && access.can_read(task.second->order.needs);
  }
  if (!is_readable) return {Code::kCycle, "the task would come to need itself; take a need out"};
  std::reverse(path.begin() + 1, path.end());
  path.push_back(start.first);
  return {Code::kCycle, "the task would come to need itself: " + some_of({path.begin(), path.end()}),
          Json::object({{"cycle", to_json(path)}})};
}

/// Searches breadth first, so that the shortest cycle is named.
Check check_no_cycle(const Task& start, const std::vector<std::string>& needs, const Situation& situation) {
  const auto needs_of = [&](const Task& task) {
    const std::string& field = task.second->order.needs;
    if (task.first == start.first && field == start.second->order.needs) return needs;
    return field.empty() ? std::vector<std::string>() : situation.needs_of(task.first, field);
  };
  std::map<Task, Task> reached_from;
  for (std::deque<Task> to_visit{start}; !to_visit.empty(); to_visit.pop_front()) {
    const Task& from = to_visit.front();
    for (const std::string& need : needs_of(from)) {
      for (const Field* field : tasks_needed(*situation.catalog, need, from.second->name)) {
        const Task next{need, field};
        if (reached_from.emplace(next, from).second) to_visit.push_back(next);
        if (next == start) return cycle_through(start, reached_from, situation);
      }
    }
    if (reached_from.size() <= limits::kUpstreamTasks) continue;
    return Refusal(Code::kTooLarge,
                   fmt::format("ruling out a cycle would take a look at over {} tasks; write a task's needs before "
                               "others come to need it",
                               limits::kUpstreamTasks));
  }
  return {};
}

}  // namespace

std::optional<std::vector<std::string>> needs_in(const Json& value, std::string_view own_class) {
  std::vector<std::string> needs;
  if (value.is_null()) return needs;
  if (!value.is_array() || value.as_array().size() > limits::kNeeds) return std::nullopt;
  for (const Json& item : value.as_array()) {
    if (!item.is_string() && !item.is_int64()) return std::nullopt;
    std::string name = spelled(item);
    if (name.find('/') == std::string::npos) name = record_name(own_class, name);
    const std::string_view id = id_of(name);
    if (!is_name(class_of(name)) || id.empty() || id.size() > limits::kShortTextBytes || !is_plain_text(id) ||
        id.find('/') != std::string_view::npos) {
      return std::nullopt;
    }
    if (std::ranges::count(needs, name) == 0) needs.push_back(std::move(name));
  }
  return needs;
}

std::vector<const Field*> tasks_needed(const Catalog& catalog, std::string_view record, std::string_view task) {
  std::vector<const Field*> tasks;
  const ClassPtr definition = catalog.find(class_of(record));
  if (!definition) return tasks;
  for (const Field& field : definition->fields) {
    if (field.mode != Mode::kTask) continue;
    if (field.name == task) return {&field};
    tasks.push_back(&field);
  }
  return tasks;
}

bool meets_need(const Catalog& catalog, const RecordState& record, std::string_view task) {
  const std::vector<const Field*> needed = tasks_needed(catalog, record.record, task);
  return !needed.empty() &&
         std::ranges::all_of(needed, [&](const Field* field) { return record.field(field->name).done; });
}

std::vector<Premise> premises_on_need(const Catalog& catalog, const RecordState& record, std::string_view task) {
  std::vector<Premise> premises;
  for (const Field* field : tasks_needed(catalog, record.record, task)) {
    premises.push_back(
        {field->name, record.field(field->name).version, std::string(kNeed), record.epoch, true, record.record});
  }
  return premises;
}

Check check_needs(const Situation& situation, const std::string& field, const std::vector<std::string>& needs) {
  if (needs.empty()) return {};
  std::vector<std::string> locks = needs;
  locks.emplace_back(kNeedsLock);
  situation.will_need(locks);

  const std::string& record = situation.state.record;
  const bool may_close_cycle = std::ranges::count(needs, record) > 0 || situation.is_needed(record);
  for (const Field& task : situation.catalog->find(class_of(record))->fields) {
    if (task.order.needs != field) continue;
    for (const std::string& need : needs) {
      if (auto refusal = check_class_of(need, task, situation)) return refusal;
    }
    if (auto refusal = may_close_cycle ? check_no_cycle({record, &task}, needs, situation) : Check()) return refusal;
  }
  return {};
}

}  // namespace kslate
