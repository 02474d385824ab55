#pragma once

#include <functional>

#include "model/names.h"
#include "model/record_class.h"
#include "model/state.h"

namespace kslate {

enum class TaskState { kFree, kHeld, kLapsed, kDone, kParked };
inline constexpr Spellings<TaskState, 5> kTaskStates{{"free", "held", "lapsed", "done", "parked"}};

TaskState state_of_task(const Field& field, const FieldState& task, Timestamp now);

/// Whether `claim_next` may take the task.
bool is_available(const Field& field, const FieldState& task, Timestamp now);

/// The tasks that a write to `written` reopens. `changes_value` is asked only if the answer matters.
std::vector<std::string> reopened_tasks(const RecordClass& definition, const RecordState& state, const Field& written,
                                        const std::function<bool()>& changes_value);

}  // namespace kslate
