#include "rules/queue.h"

namespace kslate {

TaskState state_of_task(const Field& field, const FieldState& task, Timestamp now) {
  if (task.done) return TaskState::kDone;
  if (task.lease_is_live(now)) return TaskState::kHeld;
  if (field.max_attempts && task.attempts >= *field.max_attempts) return TaskState::kParked;
  return task.holder.empty() ? TaskState::kFree : TaskState::kLapsed;
}

bool is_available(const Field& field, const FieldState& task, Timestamp now) {
  const TaskState state = state_of_task(field, task, now);
  return state == TaskState::kFree || state == TaskState::kLapsed;
}

std::vector<std::string> reopened_tasks(const RecordClass& definition, const RecordState& state, const Field& written,
                                        const std::function<bool()>& changes_value) {
  std::vector<std::string> tasks;
  if (written.mode == Mode::kTask) return tasks;
  for (const Field& field : definition.fields) {
    if (std::ranges::find(field.reopen_on, written.name) == field.reopen_on.end()) continue;
    const FieldState& task = state.field(field.name);
    if (task.done || task.attempts > 0 || !task.holder.empty()) tasks.push_back(field.name);
  }
  if (!tasks.empty() && written.holds_one_value() && !changes_value()) tasks.clear();
  return tasks;
}

}  // namespace kslate
