// The coding agents' hosts, and how each one's hooks speak.
#pragma once

#include "agents/hooks/event.h"
#include "agents/project/json_text.h"

namespace kslate::agents {

/// One of a host's hook events.
struct HostEvent {
  std::string_view name;
  /// One of `event`.
  std::string_view kind;
  bool takes_context = false;
};

struct Host {
  enum Dialect { kClaude, kGemini, kCursor };

  std::string_view name;
  std::string_view title;
  Dialect dialect;
  /// Both are relative to the work tree.
  std::string_view hooks_file;
  std::string_view servers_file;
  /// The variable in which its hooks get the project's folder; empty if it has none.
  const char* folder_variable;
  /// What it puts before the names of the task tools.
  std::string_view tool_prefix;
  std::vector<HostEvent> events;
};

const std::vector<Host>& hosts();
std::vector<std::string> host_names();
/// Throws if there is none of that name.
const Host& host_named(std::string_view name);

/// What a hook's input means; nothing if the guard has no use for it.
std::optional<HookEvent> event_in(const Host& host, const JsonSpan& input);
/// What the hook must print.
Json hook_output(const Host& host, const JsonSpan& input, const Verdict& verdict);

}  // namespace kslate::agents
