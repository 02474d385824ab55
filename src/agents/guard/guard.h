#pragma once

#include "agents/project/project.h"

namespace kslate::agents {

/// Runs the project's guard: the process that answers its agents' hooks and task tools. It returns when no agent has
/// been active for a lease, or when it is asked to stop.
void run_guard(const Project& project);

/// Starts the guard unless it is running, and throws unless it can use the gateway. Returns the person's identity.
std::string probe_guard(const Project& project);

}  // namespace kslate::agents
