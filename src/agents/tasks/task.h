#pragma once

#include "client/client.h"

namespace kslate::agents {

inline constexpr int kUsualPriority = 2;

/// What a task asks for.
struct TaskText {
  std::string id;
  std::string title;
  std::string details;
  std::vector<std::string> needs;
  Json priority = kUsualPriority;
};

/// A task as it was read. What the read left out is empty.
struct Task : TaskText {
  explicit Task(Json shown);

  bool is_closed() const { return state == "done" || state == "cancelled"; }
  int64_t version_of(std::string_view field) const;

  /// A state of the queue, with `ready` in place of `free` and `lapsed`.
  std::string state;
  /// The name of the agent that holds it.
  std::string holder;
  std::string result;
  std::string error;
  std::vector<std::string> blocked_by;
  /// Says which of those will not be done unless a person steps in, and why.
  std::vector<std::string> stuck_needs;
  bool is_outdated = false;
  Json record;

  static void members(auto& self, auto&& visit) {
    visit("id", always(self.id));
    visit("title", always(self.title));
    visit("state", always(self.state));
    visit("priority", self.priority);
    visit("needs", always(self.needs));
    visit("blocked_by", self.blocked_by);
    visit("holder", self.holder);
    visit("outdated", self.is_outdated);
    visit("details", self.details);
    visit("result", self.result);
    visit("error", self.error);
  }
};

/// The name of a task's record. Throws MALFORMED if no task could have that id.
std::string task_record(std::string_view id);

std::optional<Task> find_task(Client& client, std::string_view id, std::string_view fields = {});
/// Throws NOT_FOUND.
Task read_task(Client& client, std::string_view id);

enum class Which { kReady, kOpen, kAll };
inline constexpr std::string_view kListedFields = "title,after,rank,work";
/// The tasks by priority, and then by age.
std::vector<Task> list_tasks(Client& client, Which which, std::string_view fields = kListedFields);
/// The first tasks that are ready, by priority.
std::vector<Task> first_ready(Client& client, int64_t count);

using Counts = std::map<std::string, int64_t>;
/// How many tasks are in each state that has any.
Counts count_tasks(Client& client);
/// As in `2 ready, 1 held`; empty if there are no tasks.
std::string counts_text(const Counts& counts);

/// What the last holder saved for a successor; null if there is none.
Json checkpoint_of(Client& client, const Task& task);

/// The task's state, with its holder or what it waits for.
std::string state_text(const Task& task);
/// The task with its notes, its checkpoint and its needs' results. Each of those parts is cut to about `part_bytes`.
std::string describe_task(Client& client, const Task& task, size_t part_bytes);

}  // namespace kslate::agents
