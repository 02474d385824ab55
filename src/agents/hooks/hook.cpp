#include "agents/hooks/hook.h"

#include "agents/hooks/guard_socket.h"
#include "base/environment.h"

namespace kslate::agents {
namespace {

/// Less than the time-out that `kslate setup` gives the hooks.
constexpr std::chrono::seconds kPatience{6};
constexpr size_t kInputBytes = 256 << 20;

Verdict verdict_on(const Host& host, const HookEvent& event) {
  bool is_in_repository = false;
  // The agent may have left the project's folder.
  for (const std::string& folder : {environment(host.folder_variable), event.speaker.folder, std::string(".")}) {
    if (folder.empty()) continue;
    if (const std::optional<Project> project = Project::find(folder))
      return from_json<Verdict>(ask_guard(*project, Json::object({{"event", to_json(event)}}), kPatience));
    is_in_repository |= work_tree_of(folder).has_value();
  }
  if (is_in_repository) throw std::runtime_error("this clone is not set up; run `kslate setup`");
  return {};
}

}  // namespace

Json run_hook(const Host& host) {
  std::string input;
  JsonSpan span;
  std::optional<HookEvent> event;
  try {
    input = read_file("/dev/stdin", kInputBytes);
    span = scan_json(input);
    event = event_in(host, span);
    return hook_output(host, span, event ? verdict_on(host, *event) : Verdict());
  } catch (const std::exception& error) {
    // One warning for each tool call is enough.
    if (event && event->kind == event::kAfter) return Json::object();
    return hook_output(host, span, {.outage = error.what()});
  }
}

}  // namespace kslate::agents
