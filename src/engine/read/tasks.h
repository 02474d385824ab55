#pragma once

#include "engine/read/reading.h"
#include "rules/queue.h"

// A task's state as a read finds it, which takes the record's values and the records that it needs.
namespace kslate {

TaskOrder order_of(const Reading& reading, const RecordState& state, const Field& task);

/// In a read of the past, needs are left out.
Obstacles obstacles_to(const Reading& reading, const RecordState& state, const Field& task);

TaskState state_of_task(const Reading& reading, const RecordState& state, const Field& task);

struct Outdated {
  /// The needs that have reopened since the task rested on them, or that are outdated themselves.
  std::vector<Moved> needs;
  /// There were too many tasks upstream to look at them all.
  bool truncated = false;
};

/// Only a task that is held or done can be outdated.
Outdated outdated_needs(const Reading& reading, const RecordState& state, const Field& task);

/// The names of the states that a task or an authority is in, for filters and counts.
Json::Array state_names(const Reading& reading, const RecordState& state, const Field& field, bool with_outdated);

/// What an authority's state is called in filters and counts once its grant has run out.
inline constexpr std::string_view kExpired = "expired";

void add_task(api::FieldValue& shown, const Reading& reading, const RecordState& state, const Field& field);

}  // namespace kslate
