// Reads the task lists of other programs.
#pragma once

#include "agents/tasks/task.h"

namespace kslate::agents {

struct ForeignTask : TaskText {
  enum Status { kOpen, kDone, kSetAside };

  Status status = kOpen;
  /// The other program's word for the status.
  std::string status_word;
  std::string result;
  std::vector<std::string> notes;
  /// The task that this is a part of.
  std::string parent;
};

struct ForeignTasks {
  /// `beads` or `Taskmaster`.
  std::string source;
  std::vector<ForeignTask> tasks;
  /// What could not be carried over.
  std::vector<std::string> remarks;
};

/// Reads beads' JSON Lines or Taskmaster's `tasks.json`. A task needs its parts, and a part needs what its whole needs.
/// Throws, naming the cause, if the text is neither.
ForeignTasks parse_foreign_tasks(std::string_view text);

}  // namespace kslate::agents
