// Parses a command line with CLI11, which only this file includes.

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "base/version.h"
#include "model/refusal.h"
#include "terminal/command.h"
#include "terminal/output.h"

namespace kslate::terminal {
namespace {

bool is_positional(const Argument& argument) { return !argument.name.starts_with('-'); }

/// `takes_runs` lets an option that may be repeated take all the words up to the next option.
void declare(CLI::App& app, const Argument& argument, bool takes_runs, Input::Given& given) {
  const std::string name(argument.name);
  const std::string help(argument.help);
  if (argument.kind == Argument::kFlag) {
    app.add_flag_callback(name, [&given, name] { given[name] = {""}; }, help);
    return;
  }
  CLI::Option* option = app.add_option(
      name, [&given, name](const CLI::results_t& words) { return !(given[name] = words).empty(); }, help);
  option->required(argument.kind == Argument::kRequired)->default_str(argument.default_value);
  option->type_name(std::string(argument.value_name));
  if (argument.kind == Argument::kPairs) option->take_all()->type_size(2);
  if (argument.kind == Argument::kMany)
    option->take_all()->expected(1, -1)->allow_extra_args(takes_runs || is_positional(argument));
  if (argument.splits_at_commas) option->delimiter(',');
  if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices));
  if (argument.range) option->check(CLI::Range(argument.range->first, argument.range->second));
  if (argument.fault) option->check(argument.fault);
}

void declare(CLI::App& app, const Arguments& list, Input::Given& given) {
  const std::vector<Argument> arguments = list.items();
  const bool has_positionals = std::ranges::any_of(arguments, is_positional);
  for (const Argument& argument : arguments) declare(app, argument, !has_positionals, given);
  const auto option_named = [&](std::string_view name) {
    return app.get_option(std::string(name.substr(0, name.find(','))));
  };
  for (const Argument& argument : arguments) {
    for (const std::string& other : argument.needs) option_named(argument.name)->needs(option_named(other));
    for (const std::string& other : argument.excludes) option_named(argument.name)->excludes(option_named(other));
  }
}

std::string version_of(const Program& program) { return fmt::format("{} {}", program.name, product_version()); }

/// Declares only what the words can need, since declaring every command and argument would slow every start.
void declare(CLI::App& app, const Program& program, const std::vector<std::string>& words, Input::Given& given,
             const Command*& chosen) {
  app.require_subcommand(1)->footer(std::string(program.footer));
  app.set_version_flag("--version", version_of(program));
  declare(app, program.arguments, given);
  const auto is_first_word = [&](const Command& command) {
    return !words.empty() && words.front() == (command.parent.empty() ? command.name : command.parent);
  };
  const bool starts_with_command = std::ranges::any_of(program.commands, is_first_word);
  std::map<std::string_view, CLI::App*> parents{{"", &app}};
  for (const Command& command : program.commands) {
    if (starts_with_command && !is_first_word(command)) continue;
    CLI::App*& parent = parents[command.parent];
    if (parent == nullptr) {
      parent = app.add_subcommand(std::string(command.parent), std::string(program.summary_of_parent(command.parent)));
      declare(*parent->require_subcommand(1)->group(std::string(command.section)), program.arguments, given);
    }
    CLI::App& added = *parent->add_subcommand(std::string(command.name), std::string(command.summary));
    added.group(std::string(command.section))->callback([&chosen, &command] { chosen = &command; });
    if (std::ranges::count(words, command.name) > 0) declare(added, command.arguments, given);
  }
}

/// The last command that the parser got to.
const CLI::App& innermost(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : innermost(*app.get_subcommands().front());
}

/// The subcommands or options that an unknown word could have been meant as.
std::vector<std::string> choices_for(const std::string& word, const CLI::App& command) {
  std::vector<std::string> choices;
  if (!word.starts_with('-')) {
    std::ranges::transform(command.get_subcommands({}), std::back_inserter(choices), &CLI::App::get_name);
    return choices;
  }
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) choices.push_back("--" + name);
  }
  return choices;
}

UsageError complaint_about(const CLI::App& app, const CLI::ParseError& error) {
  std::string complaint = error.what();
  const std::vector<std::string> unknown = app.remaining(true);
  const auto choices = unknown.empty() ? unknown : choices_for(unknown.front(), innermost(app));
  if (!choices.empty()) {
    const std::vector<std::string_view> known(choices.begin(), choices.end());
    const std::string_view meant = nearest_name(unknown.front(), known);
    complaint = "there is no command or option " + in_quotes(unknown.front());
    complaint +=
        meant.empty() ? "; the choices are: " + some_of(known) : fmt::format("; did you mean {}?", in_quotes(meant));
  }
  // The complaint quotes the command line, where a URL can hold a password.
  const size_t url = complaint.find("://");
  if (url != std::string::npos) complaint.replace(url, std::string::npos, "://...");
  return UsageError(complaint + (complaint.ends_with('?') ? " See --help" : "; see --help"));
}

/// Parses the words, and returns the command that they name. Null if they only asked for the help or the version, which
/// has then been printed.
const Command* parse(const Program& program, std::vector<std::string> words, Input::Given& given) {
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (words == std::vector<std::string>{"--version"}) {
    print_line(version_of(program));
    return nullptr;
  }
  const Command* chosen = nullptr;
  CLI::App app{std::string(program.summary), std::string(program.name)};
  declare(app, program, words, given, chosen);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
    return chosen;
  } catch (const CLI::ParseError& error) {
    const bool lacks_command = !innermost(app).get_subcommands({}).empty();
    const bool has_unknown_word = !app.remaining(true).empty();
    if (error.get_exit_code() == 0 && !(lacks_command && has_unknown_word)) {
      app.exit(error);
      return nullptr;
    }
    if (lacks_command && !has_unknown_word && error.get_name() == "RequiredError") fmt::print(stderr, "{}", app.help());
    throw complaint_about(app, error);
  }
}

}  // namespace

int run(const Program& program, const std::function<std::vector<std::string>(Input::Given&)>& words) {
  Input::Given given;
  try {
    if (const Command* command = parse(program, words(given), given)) {
      for (const Argument& argument : command->arguments.items()) {
        if (!argument.default_value.empty()) given.try_emplace(std::string(argument.name), 1, argument.default_value);
      }
      command->run(Input(given));
    }
    flush_output();
    return 0;
  } catch (const Failed&) {
    return 1;
  } catch (const Refusal& refusal) {
    print_refusal(refusal.body(), given.contains(kJson.name));
    return 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", program.name, printable(error.what()));
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace kslate::terminal
