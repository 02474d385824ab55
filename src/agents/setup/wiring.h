// Puts kslate into the text of a host's files, and takes it out. No other byte changes.
#pragma once

#include "agents/hooks/hosts.h"

namespace kslate::agents {

/// The name of the MCP server, on which the names of its tools depend.
inline constexpr std::string_view kServerName = "kslate";

/// In each of these, an empty text stands for a file that is absent. They throw, naming the cause, if the text is not
/// what the host would accept.
std::string with_hooks(const Host& host, std::string text);
std::string without_hooks(const Host& host, std::string text);
/// Throws if another server has its name.
std::string with_server(const Host& host, std::string text);
std::string without_server(const Host& host, std::string text);

/// One of kslate's hooks in a hooks file.
struct WiredHook {
  std::string event;
  size_t group = 0;
  size_t index = 0;
  Json handler;
};

std::vector<WiredHook> hooks_in(const Host& host, std::string_view text);

}  // namespace kslate::agents
