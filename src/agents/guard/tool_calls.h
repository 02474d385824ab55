// What the guard does before and after a host's own tool calls.
#pragma once

#include "agents/guard/sessions.h"

namespace kslate::agents {

/// Notes that a call begins. It needs no gateway.
void begin_call(GuardState& state, Agent& agent, const HookEvent& event);
/// Reserves the files of an edit that has begun, or says why it may not run. Empty if it may.
std::string judge_edit(GuardState& state, Agent& agent, const HookEvent& event);

/// The files that a call changed.
struct Changed {
  std::vector<Place> named;
  /// These changed while only this command ran.
  std::vector<Place> touched;
};

/// Notes what a call read and wrote. It needs no gateway.
Changed end_call(GuardState& state, Agent& agent, const HookEvent& event);
/// Records the changes at the gateway. What a command changed is reserved now, or the agent is told whose it is.
void report_changes(GuardState& state, Agent& agent, const Changed& changed, bool is_command);

}  // namespace kslate::agents
