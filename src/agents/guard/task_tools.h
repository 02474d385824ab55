// The task tools. Each returns its answer for the model, and throws its refusal.
#pragma once

#include "agents/guard/sessions.h"

namespace kslate::agents {

/// Runs a tool that does not depend on what the agent holds, and so needs no lock. Nothing for any other tool.
std::optional<std::string> run_team_tool(Client& client, const std::string& agent, std::string_view tool,
                                         const Json& arguments);

/// Runs any other tool. Nothing if `may_wait` is set and there is no task to take yet.
std::optional<std::string> run_holder_tool(GuardState& state, Agent& agent, std::string_view tool,
                                           const Json& arguments, bool may_wait);

}  // namespace kslate::agents
