#include <fmt/format.h>

#include "keystone/actions/running.h"
#include "keystone/commands/commands.h"
#include "keystone/settings.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

Outcome start(const Input& input) {
  if (!input.has("COMMAND")) throw terminal::UsageError("give the agent's command after --");
  const Workspace workspace = Workspace::open();
  const int64_t limit = input.seconds("--timeout", std::to_string(settings_of(workspace).timeout_seconds));
  const auto [run, is_new] =
      run_agent(workspace, {input.text("ID"), input.text("--directive"), input.all("COMMAND"), limit, echo_output});
  const std::string commits = terminal::counted(std::ssize(run.result.commits), "commit", "commits");
  Outcome outcome = reported(
      run.record, (is_new ? "" : "had already ") +
                      (run.result.failure.empty() ? fmt::format("finished with {} and {}", run.result.ending(), commits)
                                                  : fmt::format("ended with {}: {}", commits, run.result.failure)));
  outcome.ok = run.succeeded();
  return outcome;
}

Outcome record_deaths(const Input& /*input*/) {
  Json::Array died;
  for (const Run& run : reap(Workspace::open())) died.push_back(run.record.values());
  return {Json::object({{"died", died}}), table(died, {"id", "state", "directive"})};
}

Json describe(Session& session, const Record& record, bool whole) {
  const Run run = run_of(session.workspace(), record);
  Json shown = (whole ? values_with(session, record, {"landed"}) : record.values()).set("state", run.state);
  if (record.text("state") == "running") {
    const Timestamp started = parse_time(record.time_of("start")).value_or(system_now());
    shown.add("age_seconds", static_cast<int64_t>((system_now() - started) / std::chrono::seconds(1)))
        .add("pid", run.start.pid);
    shown.set("result", to_json(output_so_far(session.workspace(), record.name())));
  }
  if (!whole && member(shown, "result").is_object()) {
    Json result = shown.at("result");
    result.erase("output");
    shown.set("result", std::move(result));
  }
  return shown;
}

}  // namespace

void add_run(Commands& commands) {
  commands.push_back({"run",
                      "start",
                      "Run `-- COMMAND...` with an approved directive on its standard input",
                      {kId,
                       {"--directive", kDirective.help},
                       {"--timeout", "Its time limit (default: as init set)", Argument::kOptional}},
                      start,
                      kPerson});
  commands.push_back({"run", "reap", "Record the runs whose process has died", {}, record_deaths});
  add_list_and_show(
      commands, {{"executions", {"id", "state", "directive", "result.exit_status", "pid", "age_seconds"}, describe}});
}

}  // namespace kslate::keystone
