#include "cli/command_line.h"

#include <fmt/format.h>

#include "base/environment.h"
#include "base/version.h"
#include "cli/declarer.h"
#include "cli/failures.h"

namespace kslate::cli {

namespace {

/// The arguments, last first as the parser takes them. `help COMMAND` is `COMMAND --help`.
std::vector<std::string> words_of(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  std::ranges::reverse(words);
  return words;
}

/// Names the word that the parser did not know, with what could have stood there.
UsageError complaint_about(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<std::string> unknown = app.remaining(true);
  const std::string word = unknown.empty() ? "" : unknown.front();
  std::vector<std::string> choices;
  if (app.get_subcommands().empty() && !word.starts_with('-')) {
    for (const CLI::App* command : app.get_subcommands({})) choices.push_back(command->get_name());
  } else if (word.starts_with('-')) {
    for (const CLI::Option* option :
         (app.get_subcommands().empty() ? &app : app.get_subcommands().front())->get_options()) {
      for (const std::string& name : option->get_lnames()) choices.push_back("--" + name);
    }
  }
  return UsageError(usage_complaint(error.what(), choices.empty() ? "" : word, {choices.begin(), choices.end()}));
}

}  // namespace

int run(int argc, char** argv) {
  Arguments arguments{.program = argv[0], .credentials = credentials_from_environment()};
  if (const std::string server = environment("KSLATE_SERVER"); !server.empty()) arguments.server = server;
  Run chosen = nullptr;
  CLI::App app{"kslate: the shared record for fleets of AI agents", "kslate"};
  app.require_subcommand(1);
  app.set_version_flag("--version", fmt::format("kslate {}", product_version()));
  app.footer("Start with `kslate init`. Client commands take their token from KSLATE_APIKEY.");
  Declarer declarer(app, arguments, chosen);
  declarer.add_common(app);
  declare_operator_commands(declarer);
  declare_client_commands(declarer);

  return reporting_failures("kslate", arguments.json, [&] {
    try {
      app.parse(words_of(argc, argv));
    } catch (const CLI::ParseError& error) {
      const bool names_no_command = app.get_subcommands().empty() && !app.remaining().empty();
      if (error.get_exit_code() == 0 && !names_no_command) return app.exit(error);
      if (argc == 1) fmt::print(stderr, "{}", app.help());
      throw complaint_about(app, error);
    }
    chosen(arguments);
    return 0;
  });
}

}  // namespace kslate::cli
