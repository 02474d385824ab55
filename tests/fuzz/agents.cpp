// What coding agents, their hosts and their providers write: hook inputs, shell commands, settings, task lists, reports
// of usage and bills.
#include <fcntl.h>
#include <unistd.h>

#include "agents/hooks/hosts.h"
#include "agents/hooks/shell.h"
#include "agents/setup/wiring.h"
#include "agents/tasks/foreign_tasks.h"
#include "base/file.h"
#include "keystone/running/hosts.h"
#include "keystone/running/secrets.h"
#include "keystone/usage_export.h"
#include "model/refusal.h"
#include "target.h"

namespace kslate::fuzz {
namespace {

using namespace agents;

void try_hook(const Host& host, std::string_view input) {
  accepts([&] {
    const JsonSpan span = scan_json(input);
    const std::optional<HookEvent> event = event_in(host, span);
    hook_output(host, span, {.refusal = "no", .context = "news", .agent = event && event->is_task_tool ? "a" : ""});
  });
}

/// Settings that took kslate's entries must still be readable, take them only once, and give them up again.
void try_settings(const Host& host, const std::string& input) {
  std::string wired;
  if (accepts([&] { wired = with_hooks(host, input); })) {
    require(with_hooks(host, wired) == wired, wired);
    require(hooks_in(host, without_hooks(host, wired)).empty(), wired);
  }
  if (accepts([&] { wired = with_server(host, input); })) {
    require(with_server(host, wired) == wired, wired);
    accepts([&] { without_server(host, wired); });
  }
}

void try_bill(std::string_view input) {
  static const std::string path = std::filesystem::temp_directory_path() / ("bill-" + std::to_string(getpid()));
  File(path, O_WRONLY | O_CREAT | O_TRUNC, 0600).write(input);
  accepts([&] { keystone::read_usage_export(path); });
}

}  // namespace

void try_input(std::string_view input) {
  const std::string text(input);
  // Wiring one host costs as much as all the rest, so the hosts take turns.
  const Host& host = hosts().at(input.size() % hosts().size());
  try_hook(host, input);
  try_settings(host, text);
  use_by_command(input, "/nowhere");
  accepts([&] { accepts<Refusal>([&] { parse_foreign_tasks(input); }); });
  try_bill(input);

  keystone::UsageReader reader;
  reader.take(input);
  reader.finish();
  const keystone::Secrets secrets({text}, {{"API_TOKEN", text.substr(0, text.find(' '))}, {"PLACE", text}});
  secrets.masked(input);
  require(secrets.unfinished_in(input) <= input.size(), input);
}

}  // namespace kslate::fuzz
