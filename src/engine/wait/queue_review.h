#pragma once

#include "engine/read/reading.h"

// Moves tasks within their queue's index, as time passes and as their needs finish. See chains/queue_index.h. Both
// functions wait for the writer, and so run on the pool.
namespace kslate {

struct Promotion {
  bool moved_any = false;
  /// How long after the reading's time the next delay ends.
  std::optional<Duration> until_next;
};

/// Moves the tasks whose delay is over, or whose need has finished, to where they now belong.
Promotion promote_tasks(Services& services, const Reading& reading, const Field& task);

/// Indexes the records afresh. Each comes to wait for a need that is not done, if it has one.
void review_tasks(Services& services, const Reading& reading, const Field& task, const std::set<std::string>& records);

}  // namespace kslate
