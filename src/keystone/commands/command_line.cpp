#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/text.h"
#include "keystone/commands/commands.h"

namespace kslate::keystone {
namespace {

Commands all_commands() {
  Commands commands;
  for (const auto add : {add_set_up, add_adding,  add_work,     add_deciding, add_show,      add_audit,
                         add_goal,   add_planner, add_dispatch, add_run,      add_assurance, add_identity,
                         add_ledger, add_hub,     add_budget,   add_mem,      add_ctx,       add_conversation,
                         add_signal, add_scout,   add_vantage,  add_verify,   add_reconcile, add_studio}) {
    add(commands);
  }
  return commands;
}

/// `ksgoal` is `keystone goal`. What follows `--` in `run start` is the agent's command, and is never parsed.
std::vector<std::string> words_of(int argc, char** argv, Input::Given& given) {
  std::vector<std::string> words(argv + 1, argv + argc);
  const std::string program = std::filesystem::path(argv[0]).filename();
  if (program.starts_with("ks") && words != std::vector<std::string>{"--version"})
    words.insert(words.begin(), program.substr(2));
  for (const std::string& word : words) {
    if (!is_utf8(word)) throw terminal::UsageError("an argument is not UTF-8: " + in_quotes(word));
  }
  const auto first = std::ranges::find_if(words, [](const std::string& word) { return word != "--json"; });
  if (const auto rest = std::ranges::find(words, "--"); rest != words.end() && *first == "run") {
    given["COMMAND"].assign(rest + 1, words.end());
    words.erase(rest, words.end());
  }

  return words;
}

void print(const Outcome& outcome, bool as_json) {
  if (as_json) return terminal::print_json(outcome.data);
  if (outcome.document) {
    if (isatty(STDOUT_FILENO) == 0) return fmt::print("{}\n", *outcome.document);
    for (const std::string& line : std::vector<std::string>(absl::StrSplit(*outcome.document, '\n')))
      terminal::print_line(line);
    return;
  }
  for (const std::string& line : outcome.lines.empty() ? outline(outcome.data) : outcome.lines)
    terminal::print_line(line);
}

/// A program that asked for JSON gets it for a failure that has no code too.
Outcome outcome_of(const Command& command, const Input& input) try {
  return carry_out(command, input);
} catch (const std::runtime_error& error) {
  if (input.wants_json() && dynamic_cast<const terminal::UsageError*>(&error) == nullptr)
    terminal::print_json(Json::object({{"error", "FAILED"}, {"message", as_utf8(error.what())}}));
  throw;
}

terminal::Command printing(const Command& command) {
  std::vector<Argument> arguments = command.arguments;
  for (Argument& argument : arguments) {
    const char* option_value = argument.kind == Argument::kPairs ? "SOURCE REASON" : "VALUE";
    argument.value_name = argument.name.starts_with('-') ? option_value : "";
  }
  return {.name = command.name,
          .summary = command.summary,
          .arguments = terminal::Arguments{terminal::kJson} + terminal::Arguments(std::move(arguments)),
          .run =
              [&command](const Input& input) {
                const Outcome outcome = outcome_of(command, input);
                print(outcome, input.wants_json());
                terminal::flush_output();
                if (!outcome.ok) throw terminal::Failed();
              },
          .parent = command.group};
}

}  // namespace

int run_keystone(int argc, char** argv) {
  const Commands commands = all_commands();
  terminal::Program program{.name = "keystone",
                            .summary = "Keystone: one owner for each fact, and a change traced from goal to merge",
                            .footer =
                                "In a git repository: `keystone init --agent CMD --check CMD`, and then add, work and "
                                "land.\n`ksgoal` is `keystone goal`, and so on.",
                            .arguments = {terminal::kJson},
                            .summary_of_parent = [](std::string_view group) {
                              return group == "vantage" ? "The picture across the owners" : owner_named(group).purpose;
                            }};
  std::ranges::transform(commands, std::back_inserter(program.commands), printing);
  return terminal::run(program, [&](Input::Given& given) { return words_of(argc, argv, given); });
}

}  // namespace kslate::keystone
