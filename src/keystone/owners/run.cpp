#include "keystone/owners/run.h"

#include <fmt/format.h>

#include <algorithm>

#include "terminal/output.h"

namespace kslate::keystone {

std::string Output::ending() const {
  if (!failure.empty()) return failure;
  return exit_status ? fmt::format("exit status {}", *exit_status) : "it died";
}

Run Run::of(Record record, bool is_gone) {
  const std::string state = record.text("state");
  const std::optional<RunStart> start = record.decoded<RunStart>("start");
  const std::optional<RunResult> result = record.decoded<RunResult>("result");
  return {.id = record.id(),
          .directive = record.text("directive"),
          .state = state == "running" && is_gone ? "died" : state,
          .is_redacted = record.exists() && (!start || state.empty() || (state == "finished" && !result)),
          .start = start.value_or(RunStart()),
          .result = state != "running" ? result.value_or(RunResult()) : RunResult(),
          .record = std::move(record)};
}

Authors::Authors(std::vector<Run> runs) {
  std::ranges::sort(runs, {}, [](const Run& run) { return run.record.time_of("result"); });
  for (const Run& run : runs) {
    for (const std::string& commit : run.result.commits) {
      if (of_commits.emplace(commit, run.directive).second) commits.push_back(commit);
    }
    for (const std::string& path : run.result.uncommitted) of_files[run.start.folder + '/' + path] = run.directive;
  }
}

std::string command_text(const Texts& command) {
  Texts words(command.size());
  std::ranges::transform(command, words.begin(), terminal::shell_word);
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace kslate::keystone
