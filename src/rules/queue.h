#pragma once

#include <functional>

#include "api/answers.h"
#include "model/names.h"
#include "model/record_class.h"
#include "model/refusal.h"
#include "model/state.h"

// When a task is on offer.
namespace kslate {

enum class TaskState { kFree, kHeld, kLapsed, kDone, kParked, kBlocked, kDelayed, kIncomplete, kCancelled };
inline constexpr Spellings<TaskState, 9> kTaskStates{
    {"free", "held", "lapsed", "done", "parked", "blocked", "delayed", "incomplete", "cancelled"}};
/// What filters and counts call a task that has rested on work which has since reopened. It has a state as well.
inline constexpr std::string_view kOutdated = "outdated";

/// What a record's values say about one of its tasks.
struct TaskOrder {
  std::vector<std::string> needs;
  /// Null if the record has none.
  Json priority;
  /// By the wall clock.
  std::optional<Timestamp> not_before;
  /// The required fields that are unwritten, and the fields for needs and `not_before` that are erased or unusable.
  std::vector<std::string> missing;
};

/// Gives a written field's value; nothing if it is erased.
using ValueOf = std::function<std::optional<Json>(const std::string& field)>;
TaskOrder order_of(const Field& task, const RecordState& state, const ValueOf& value_of);

/// MALFORMED if a task takes its needs, priority or start from the field, and could not use the value.
Check check_order_value(const RecordClass& definition, const std::string& field, const Json& value);

/// What keeps a task from being started.
struct Obstacles {
  std::vector<std::string> missing;
  std::vector<api::Need> needs;
  /// The end of a delay that is not over, in steady time.
  std::optional<Timestamp> until;
};

/// Gives a record's live state, which is empty if there is no such record.
using StateOf = std::function<const RecordState&(const std::string& record)>;
/// A need's state is left out unless `who` may read it.
Obstacles obstacles_to(const Catalog& catalog, const Principal& who, const Field& field, const FieldState& task,
                       const TaskOrder& order, const Moment& time, const StateOf& state_of);

bool is_out_of_attempts(const Field& field, const FieldState& task);
/// The pause after that many failed attempts.
Duration backoff_after(const Field& field, int64_t attempts);
/// The end of the task's backoff or postponement, in steady time. A lease that runs out counts as a failure.
std::optional<Timestamp> retry_time(const Field& field, const FieldState& task);

TaskState state_of_task(const Field& field, const FieldState& task, Timestamp now, const Obstacles& obstacles = {});

/// Whether `claim_next` may take a task in that state.
inline bool is_available(TaskState state) { return state == TaskState::kFree || state == TaskState::kLapsed; }

/// The tasks that a write to `written` reopens. `changes_value` is asked only if the answer matters.
std::vector<std::string> reopened_tasks(const RecordClass& definition, const RecordState& state, const Field& written,
                                        const std::function<bool()>& changes_value);

}  // namespace kslate
