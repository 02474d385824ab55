// Adding tasks and changing them.
#pragma once

#include "agents/tasks/task.h"

namespace kslate::agents {

inline constexpr size_t kTitleBytes = 500;

/// Gives each task that has no id one made from its title's first words, with a number if another task has that.
void make_ids(Client& client, std::vector<TaskText>& tasks);

/// Throws MALFORMED unless a task could have this text.
void check_text(const TaskText& task);

/// The indexes of the tasks, each after those of its needs that are among them. Throws CYCLE, or MALFORMED if two tasks
/// have one id.
std::vector<size_t> in_order_of_needs(const std::vector<TaskText>& tasks);

/// The writes that give a task its text. With `old`, they change only what differs, and are refused if it has moved.
Json::Array writes_for(const TaskText& task, const std::optional<Task>& old, std::string_view evidence = {});

/// Applies groups of writes in order and in few transactions. No group is split.
void apply_groups(Client& client, const std::vector<Json::Array>& groups);

/// Adds the tasks, and returns how many were new. One that exists with the same text is passed over, so a plan can be
/// sent again. Nothing is written if one exists with another text, or if a need is unknown.
size_t add_tasks(Client& client, const std::vector<TaskText>& tasks);

/// Refuses to change a task that is done, since that would reopen it.
void edit_task(Client& client, const Task& old, const TaskText& wanted);

}  // namespace kslate::agents
