#include "rules/queue.h"

#include <fmt/format.h>

#include "model/limits.h"
#include "rules/access.h"
#include "rules/needs.h"

namespace kslate {
namespace {

std::optional<Timestamp> time_in(const Json& value) {
  const bool has_year = value.is_string() && value.as_string().find('-') == 4;
  return has_year ? parse_time(value.as_string()) : std::nullopt;
}

std::string_view state_of_need(const Catalog& catalog, const Principal& who, const std::string& name,
                               const RecordState& need, const Field& task, Timestamp now) {
  const std::vector<const Field*> needed = tasks_needed(catalog, name, task.name);
  const auto is_hidden = [&](const Field* field) {
    return !Access(*catalog.find(class_of(name)), who).can_read(field->name);
  };
  if (std::ranges::any_of(needed, is_hidden)) return "";
  if (needed.empty() || !need.exists()) return "missing";
  for (const Field* field : needed) {
    const TaskState state = state_of_task(*field, need.field(field->name), now);
    if (state == TaskState::kCancelled || state == TaskState::kParked) return kTaskStates(state);
  }
  return "open";
}

}  // namespace

TaskOrder order_of(const Field& task, const RecordState& state, const ValueOf& value_of) {
  const auto is_unwritten = [&](const std::string& field) { return state.field(field).version == 0; };
  const auto value_or_null = [&](const std::string& field) { return is_unwritten(field) ? Json() : value_of(field); };
  const auto& [needs_field, priority_field, start_field, required] = task.order;
  TaskOrder order;
  std::ranges::copy_if(required, std::back_inserter(order.missing), is_unwritten);

  const std::optional<Json> listed = value_or_null(needs_field);
  auto needs = listed ? needs_in(*listed, class_of(state.record)) : std::nullopt;
  if (needs) order.needs = std::move(*needs);
  if (!needs) order.missing.push_back(needs_field);

  const std::optional<Json> start = value_or_null(start_field);
  if (start) order.not_before = time_in(*start);
  if (!start || (!start->is_null() && !order.not_before)) order.missing.push_back(start_field);

  if (Json priority = value_or_null(priority_field).value_or(Json()); priority.is_number())
    order.priority = std::move(priority);
  return order;
}

Check check_order_value(const RecordClass& definition, const std::string& field, const Json& value) {
  if (value.is_null()) return {};
  for (const Field& task : definition.fields) {
    if (task.order.needs == field && !needs_in(value, definition.name)) {
      return unfit("needs",
                   fmt::format("{} holds the needs of {}, so it takes a list of up to {} ids, each ID or CLASS/ID",
                               field, task.name, limits::kNeeds));
    }
    if (task.order.priority == field && !value.is_number())
      return unfit("priority", fmt::format("{} is the priority of {}, so it takes a number", field, task.name));
    if (task.order.not_before == field && !time_in(value)) {
      return unfit("not_before",
                   fmt::format("{} says when {} may start, so it takes an RFC 3339 time such as 2026-01-31T09:00:00Z",
                               field, task.name));
    }
  }
  return {};
}

Obstacles obstacles_to(const Catalog& catalog, const Principal& who, const Field& field, const FieldState& task,
                       const TaskOrder& order, const Moment& time, const StateOf& state_of) {
  Obstacles obstacles{.missing = order.missing};
  for (const std::string& name : order.needs) {
    const RecordState& need = state_of(name);
    if (!meets_need(catalog, need, field.name))
      obstacles.needs.push_back({name, state_of_need(catalog, who, name, need, field, time.now)});
  }
  std::optional<Timestamp> until = task.lease_is_live(time.now) ? std::nullopt : retry_time(field, task);
  if (order.not_before) until = std::max(until, std::optional(*order.not_before + time.lead));
  if (until > time.now) obstacles.until = until;
  return obstacles;
}

bool is_out_of_attempts(const Field& field, const FieldState& task) {
  return field.max_attempts && task.attempts >= *field.max_attempts;
}

Duration backoff_after(const Field& field, int64_t attempts) {
  if (!field.backoff || attempts == 0) return {};
  Duration pause = field.backoff->first;
  while (--attempts > 0 && pause < field.backoff->most) pause *= 2;
  return std::min(pause, field.backoff->most);
}

std::optional<Timestamp> retry_time(const Field& field, const FieldState& task) {
  if (is_out_of_attempts(field, task)) return task.lease_expires_at;
  return task.lease_expires_at ? *task.lease_expires_at + backoff_after(field, task.attempts) : task.retry_at;
}

TaskState state_of_task(const Field& field, const FieldState& task, Timestamp now, const Obstacles& obstacles) {
  if (task.done) return TaskState::kDone;
  if (task.cancelled) return TaskState::kCancelled;
  if (task.lease_is_live(now)) return TaskState::kHeld;
  if (is_out_of_attempts(field, task)) return TaskState::kParked;
  if (!obstacles.missing.empty()) return TaskState::kIncomplete;
  if (!obstacles.needs.empty()) return TaskState::kBlocked;
  if (obstacles.until) return TaskState::kDelayed;
  return task.holder.empty() ? TaskState::kFree : TaskState::kLapsed;
}

std::vector<std::string> reopened_tasks(const RecordClass& definition, const RecordState& state, const Field& written,
                                        const std::function<bool()>& changes_value) {
  std::vector<std::string> tasks;
  if (written.mode == Mode::kTask) return tasks;
  for (const Field& field : definition.fields) {
    if (std::ranges::find(field.reopen_on, written.name) == field.reopen_on.end()) continue;
    const FieldState& task = state.field(field.name);
    if (task.done || task.attempts > 0 || !task.holder.empty() || task.retry_at) tasks.push_back(field.name);
  }
  if (!tasks.empty() && written.holds_one_value() && !changes_value()) tasks.clear();
  return tasks;
}

}  // namespace kslate
