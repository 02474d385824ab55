// `keystone work` and `keystone stop`.

#include <fmt/format.h>

#include "base/mutex.h"
#include "base/text.h"
#include "keystone/actions/working.h"
#include "keystone/commands/commands.h"
#include "keystone/settings.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

using terminal::shell_word;

constexpr int64_t kMostJobs = 64;

std::string advice_on(const Progress& progress) {
  const std::string id = shell_word(progress.id);
  const auto is = [&](std::initializer_list<Stage> stages) {
    return std::ranges::count(stages, progress.state, name_of) > 0;
  };
  if (is({Stage::kReady, Stage::kPermitted, Stage::kMerging, Stage::kMerged})) return "keystone land " + id;
  if (is({Stage::kFailed, Stage::kCheckFailed, Stage::kEmpty}))
    return fmt::format("keystone logs {0}, then rework {0} 'why' or work {0}", id);
  if (progress.is_held) return "keystone vantage status, for what its step waits for";
  return is({Stage::kWaiting, Stage::kRunning, Stage::kChecking}) ? "" : "keystone show " + id;
}

Outcome work_on(const Input& input) {
  const Workspace workspace = Workspace::open();
  const Settings settings = settings_of(workspace);
  if (settings.agent.empty() || settings.checks.empty())
    throw std::runtime_error("say first what to run: keystone init --agent CMD --check CMD");
  Mutex printing;
  WorkOrder order{.jobs = input.count("-j,--jobs").value_or(1), .watches = input.has("--watch")};
  if (order.jobs < 1 || order.jobs > kMostJobs)
    throw terminal::UsageError(fmt::format("--jobs must be from 1 to {}", kMostJobs));
  order.report = [&](const std::string& id, const std::string& news) {
    const Lock lock(printing);
    FILE* stream = input.wants_json() ? stderr : stdout;
    const std::string line = printable(fmt::format("{} {}: {}", terminal::local_time(system_now()), id, news)) + '\n';
    std::fwrite(line.data(), 1, line.size(), stream);
    std::fflush(stream);
  };
  for (const std::string& name : input.all("ID")) {
    const Directive directive = read_change(workspace, "vantage", name).directive;
    directive.require_open();
    order.directives.push_back(directive.id);
  }
  const std::vector<Progress> left = work(workspace, order);
  Json::Array rows;
  for (const Progress& progress : left) rows.push_back(to_json(progress).add("next", advice_on(progress)));
  return {Json::object({{"changes", rows}}),
          left.empty() ? Texts{"No change is open."} : table(rows, {"id", "state", "next"}),
          std::ranges::none_of(left, &Progress::has_failed)};
}

Outcome stop(const Input& input) {
  const Workspace workspace = Workspace::open();
  const Change change = read_change(workspace, "run", input.text("ID"));
  const Texts stopped = stop_work(workspace, change);
  const std::string id = shell_word(change.directive.id);
  return {Json::object({{"stopped", to_json(stopped)}}),
          {stopped.empty() ? id + ": nothing of it is running"
                           : fmt::format("{0}: stopped. `keystone work {0}` goes on with it", id)}};
}

}  // namespace

void add_work(Commands& commands) {
  commands.push_back({"",
                      "work",
                      "Run the agents, each in its own work tree, and push and check their work",
                      {{"ID", "Only these changes, even if they have failed", Argument::kMany},
                       {"-j,--jobs", "How many at once (default: 1)", Argument::kOptional},
                       {"--watch", "Go on until every change is landed or rejected", Argument::kFlag}},
                      work_on,
                      kPerson});
  commands.push_back({"", "stop", "End a change's running agent or checks", {kChange}, stop, kPerson});
}

}  // namespace kslate::keystone
