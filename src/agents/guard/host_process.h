#pragma once

#include <sys/types.h>

#include <string>

namespace kslate::agents {

/// Names the host that started a hook or an MCP server, by its process id and its start time. Empty if the nearest
/// ancestor that is no shell is not that host, so that a passing helper's exit is never taken for the host's.
std::string host_process_of(pid_t child, std::string_view host);

/// The same kind of name, for that very process.
std::string process_named(pid_t pid);
bool is_alive(const std::string& process);

}  // namespace kslate::agents
