#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "base/version.h"
#include "cli/failures.h"
#include "cli/usage_error.h"
#include "keystone/commands/commands.h"

namespace kslate::keystone {
namespace {

using Given = std::map<std::string, std::vector<std::string>, std::less<>>;

Commands all_commands() {
  Commands commands;
  for (const auto add : {add_set_up, add_goal, add_planner, add_dispatch, add_run, add_assurance, add_identity,
                         add_ledger, add_hub, add_budget, add_mem, add_ctx, add_conversation, add_signal, add_scout,
                         add_vantage, add_verify, add_reconcile, add_studio}) {
    add(commands);
  }
  return commands;
}

void declare(CLI::App& app, const Argument& argument, Given& given) {
  const std::string name(argument.name);
  const std::string help(argument.help);
  if (argument.kind == Argument::kFlag) {
    app.add_flag_callback(name, [&given, name] { given[name] = {""}; }, help);
    return;
  }

  CLI::Option* option = app.add_option(
      name, [&given, name](const CLI::results_t& words) { return !(given[name] = words).empty(); }, help);
  option->required(argument.kind == Argument::kRequired);
  if (argument.kind == Argument::kMany || argument.kind == Argument::kPairs) option->take_all();
  if (argument.kind == Argument::kPairs) option->type_size(2);
  if (argument.kind == Argument::kMany && !name.starts_with('-')) option->expected(1, -1)->allow_extra_args();
  if (name.starts_with('-')) option->type_name(argument.kind == Argument::kPairs ? "SOURCE REASON" : "VALUE");
}

/// `ksgoal` is `keystone goal`. What follows `--` in `run start` is the agent's command, and is never parsed.
std::vector<std::string> words_of(int argc, char** argv, Given& given) {
  std::vector<std::string> words(argv + 1, argv + argc);
  const std::string program = std::filesystem::path(argv[0]).filename();
  if (program.starts_with("ks") && words != std::vector<std::string>{"--version"})
    words.insert(words.begin(), program.substr(2));
  for (const std::string& word : words) {
    if (!is_utf8(word)) throw cli::UsageError("an argument is not UTF-8: " + in_quotes(word));
  }
  const auto first = std::ranges::find_if(words, [](const std::string& word) { return word != "--json"; });
  if (const auto rest = std::ranges::find(words, "--"); rest != words.end() && *first == "run") {
    given["COMMAND"].assign(rest + 1, words.end());
    words.erase(rest, words.end());
  }
  std::ranges::reverse(words);
  return words;
}

void print(const Outcome& outcome, bool as_json) {
  if (as_json) return cli::print_json(outcome.data);
  if (outcome.document) {
    if (isatty(STDOUT_FILENO) == 0) return fmt::print("{}\n", *outcome.document);
    for (const std::string& line : std::vector<std::string>(absl::StrSplit(*outcome.document, '\n')))
      cli::print_line(line);
    return;
  }
  for (const std::string& line : outcome.lines.empty() ? outline(outcome.data) : outcome.lines) cli::print_line(line);
}

/// A program that asked for JSON gets it for a failure that has no code too.
Outcome run(const Command& command, const Input& input, bool as_json) try {
  return command.run(input);
} catch (const std::runtime_error& error) {
  if (as_json && dynamic_cast<const cli::UsageError*>(&error) == nullptr) {
    cli::print_json(Json::object({{"error", "FAILED"}, {"message", as_utf8(error.what())}}));
  }
  throw;
}

}  // namespace

int run_keystone(int argc, char** argv) {
  const Commands commands = all_commands();
  const Command* chosen = nullptr;
  Given given;
  bool as_json = false;
  CLI::App app("Keystone: one owner for each fact, and a change traced from goal to merge", "keystone");
  app.require_subcommand(1)->set_version_flag("--version", fmt::format("keystone {}", product_version()));
  app.footer("Start with `keystone init` in a git repository. `ksgoal` is `keystone goal`, and so on.");
  app.add_flag("--json", as_json, "Print JSON");
  std::map<std::string_view, CLI::App*> groups{{"", &app}};
  for (const Command& command : commands) {
    CLI::App*& group = groups[command.group];
    if (group == nullptr) {
      const std::string_view purpose =
          command.group == "vantage" ? "The picture across the owners" : owner_named(command.group).purpose;
      group = app.add_subcommand(std::string(command.group), std::string(purpose))->require_subcommand(1);
      group->add_flag("--json", as_json, "Print JSON");
    }
    CLI::App& added = *group->add_subcommand(std::string(command.name), std::string(command.summary));
    added.callback([&chosen, &command] { chosen = &command; })->add_flag("--json", as_json, "Print JSON");
    for (const Argument& argument : command.arguments) declare(added, argument, given);
  }
  return cli::reporting_failures("keystone", as_json, [&] {
    try {
      app.parse(words_of(argc, argv, given));
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app.exit(error);
      const auto unknown = app.remaining(true);
      if (unknown.empty() && error.what() == std::string_view("A subcommand is required"))
        fmt::print(stderr, "{}", app.help());
      throw cli::UsageError(cli::usage_complaint(error.what(), unknown.empty() ? "" : unknown.front()));
    }
    const Outcome outcome = run(*chosen, Input(given), as_json);
    print(outcome, as_json);
    return outcome.ok ? 0 : 1;
  });
}

}  // namespace kslate::keystone
