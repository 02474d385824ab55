#include "keystone/commands/commands.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/environment.h"
#include "base/text.h"

namespace kslate::keystone {

Origin::Origin(Session& session, const Input& input)
    : goal(input.text(kForGoal.name)), run(input.text(kFromRun.name, environment("KEYSTONE_RUN"))) {
  if (!run.empty()) {
    const Record execution = session.get("executions", run);
    cites.push_back(execution.cite("start"));
    // Otherwise an agent could spend another goal's budget.
    if (!goal.empty() && goal != execution.text("start", "goal")) {
      throw std::runtime_error(
          fmt::format("the run {} serves the goal {}, not {}", run, execution.text("start", "goal"), goal));
    }
    goal = execution.text("start", "goal");
  }
  if (!goal.empty()) cites.push_back(session.get("goals", goal).cite("purpose"));
}

Outcome reported(const Record& record, std::string_view what) {
  return {record.values(), {fmt::format("{}: {}", record.name(), what)}};
}

Json kept_output(const Finished& finished) {
  Json kept = Json::object({{"exit_status", finished.status}, {"output", without_keys(as_utf8(finished.output))}});
  return finished.truncated ? kept.add("output_truncated", true) : kept;
}

void echo_output(std::string_view bytes) {
  std::vector<std::string> lines = absl::StrSplit(std::string(bytes), '\n');
  std::ranges::transform(lines, lines.begin(), printable);
  const std::string text = fmt::to_string(fmt::join(lines, "\n"));
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace kslate::keystone
