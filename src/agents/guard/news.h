// What an agent is told.
#pragma once

#include "agents/guard/sessions.h"
#include "agents/tasks/task.h"

namespace kslate::agents {

HeldTask held_task(const Task& task);

/// Keeps the agent from finishing its task until it shows that it has seen the notice of this change.
void await_confirmation(Agent& agent, const std::string& what);

/// As in `Tasks: 2 ready, 1 held.`
std::string totals(Client& client);
std::string request_to_confirm(std::string_view code);

/// The file's path as the agent would write it.
std::string shown_path(const Agent& agent, const std::string& path);

/// What an agent has yet to be told, as far as one message has room for it.
class News {
 public:
  /// Calls the gateway if the agent needs its briefing.
  News(GuardState& state, Agent& agent, size_t most_bytes);

  /// Empty if there is nothing to tell.
  const std::string& text() const { return text_; }
  /// Call it once the text is on its way, so that it is not told again.
  void mark_told();

 private:
  void add(const std::string& part);
  void add_changes(size_t most_bytes);

  GuardState& state_;
  Agent& agent_;
  std::string text_;
  bool has_briefing_ = false;
  size_t items_ = 0;
  std::vector<Reading> changes_;
  std::string code_;
};

}  // namespace kslate::agents
