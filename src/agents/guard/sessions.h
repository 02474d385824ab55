// The agents' sessions: who they are, and what they hold at the gateway.
#pragma once

#include <set>

#include "agents/guard/files.h"
#include "agents/guard/gateway_link.h"
#include "agents/guard/reservations.h"
#include "agents/tasks/task.h"

namespace kslate::agents {

/// All that the guard knows. One thread at a time may use it.
struct GuardState {
  explicit GuardState(const Project& project);

  /// Runs a step with the files' changes noted, and saves what it leaves.
  void step(const std::function<void()>& body);
  /// The agent, marked as one to save.
  Agent& changing(const std::string& name);

  GatewayLink link;
  Repository repository;
  Memory memory;
  Agents agents;
  Files files{memory, agents};
  /// The shortest lease of the project's classes, as last read.
  Duration lease = std::chrono::minutes(10);

 private:
  std::set<std::string> unsaved_;
};

/// The speaker's agent, made if it is new, and marked as active. `process` is the one that asks for it.
Agent& agent_for(GuardState& state, const Speaker& speaker, pid_t process);
/// The task that the agent works on: its own, or else its parent's. Empty if there is none.
std::string task_of(const GuardState& state, const Agent& agent);

// These call the gateway, and throw if it fails.

/// Renews the agent's leases if they are due, and adds to its news what has happened to it at the gateway. Returns
/// false if it has lost its task.
bool keep_up(GuardState& state, Agent& agent);
/// The part of that which concerns its task.
bool keep_up_with_task(GuardState& state, Agent& agent);
/// Notes the task that the agent has just claimed. Untold news that it lost the same one is brought up to date.
void begin_work(Agent& agent, const Task& task);
/// The running subagents that work on the agent's task, since they have none of their own.
std::vector<Agent*> helpers_of(GuardState& state, const Agent& agent);
/// Ends what the agent has reserved and watches, and its memory of a task. A task's end does so for its helpers too.
void end_work(GuardState& state, Agent& agent);
/// Gives a reservation to another agent of the same session.
void hand_over(GuardState& state, const Reservation& reservation, Agent& taker);
/// Gives back all that an agent holds once it is `leaving`.
void see_off(GuardState& state, Agent& agent);
/// Sees off the agents whose hosts have died, and keeps alive those whose commands run. Returns whether any agent has
/// been active within a lease.
bool look_after_agents(GuardState& state);

}  // namespace kslate::agents
