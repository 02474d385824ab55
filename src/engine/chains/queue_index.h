#pragma once

#include "engine/chains/indexing.h"

// The index entries by which work is found.
//
// A task that is neither done nor cancelled has one in its queue, ranked by attempts. The first letter of the key says
// what the task is waiting for, so a search for work passes over none that wait. Any task may stand among the ready
// ones, since a claim checks it again, and is moved when a search finds it there. But none may wait for something that
// has come. So a task waits for a need only if its batch has that need locked, and a need that finishes while tasks
// wait for it leaves a notice, which stays until those have been reviewed.
namespace kslate::indexing {

/// Followed by the key of the task's priority.
inline constexpr char kReady = 'r';
/// Followed by the end of a backoff or a postponement, in steady time.
inline constexpr char kPaused = 'p';
/// Followed by the task's `not_before`, by the wall clock.
inline constexpr char kScheduled = 's';
/// Followed by the name of one need.
inline constexpr char kWaiting = 'w';
/// The task is incomplete, or on its last attempt or past it. Only a write to its own record changes that.
inline constexpr const char* kShelved = "x";

// These names cannot clash with a field's list, since no field's name has a slash.
inline std::string queue_of(const std::string& task) { return task + "/queue"; }
inline std::string notices_of(const std::string& class_name, const std::string& task) {
  return "/notices/" + class_name + '/' + task;
}
/// The list of a class's records that have `need` among their needs.
inline std::string needers_of(const std::string& need) { return "/needs/" + need; }

std::string key_of_time(char kind, Timestamp time);
Timestamp time_of_key(const std::string& key);
/// The key of a ready task. Null stands for no priority, which comes last.
std::string ready_key(const Json& priority);

/// Adds the index entries that the chain's changes alter for one task or, with `all`, every one that it has.
void add_queue_updates(const Surroundings& around, const Field& task, const OpenChain& chain, bool all,
                       std::vector<IndexUpdate>& updates);

/// Adds a notice for each queue in which tasks wait for the record, if it is as done as they need it.
void add_notices(const Surroundings& around, const RecordState& state, std::vector<IndexUpdate>& updates);

/// Every key that the task may have in its queue, depending on the time and on other records.
std::vector<std::string> possible_keys(const Field& task, const OpenChain& chain);

}  // namespace kslate::indexing
