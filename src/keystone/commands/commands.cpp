#include "keystone/commands/commands.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/text.h"

namespace kslate::keystone {

Origin::Origin(Session& session, const Input& input) : goal(input.text(kForGoal.name)), run(input.text(kFromRun.name)) {
  if (const std::string inside = enclosing_record(session.workspace()); class_of(inside) == "executions") {
    if (!run.empty() && run != id_of(inside))
      throw std::runtime_error(fmt::format("this is a part of the run {}, not of {}", id_of(inside), run));
    run = id_of(inside);
  }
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

Secrets secrets_of_caller() {
  return enclosing_record(Workspace::locate()).empty() ? Secrets().long_ones() : Secrets();
}

std::string text_in(const Input& input) { return secrets_of_caller().masked(input.prose()); }

void echo_output(std::string_view bytes) {
  std::vector<std::string> lines = absl::StrSplit(std::string(bytes), '\n');
  std::ranges::transform(lines, lines.begin(), printable);
  const std::string text = fmt::to_string(fmt::join(lines, "\n"));
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace kslate::keystone
