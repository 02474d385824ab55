#include "cli/command_line.h"

#include <fmt/format.h>

#include "base/environment.h"
#include "base/version.h"
#include "cli/declarer.h"
#include "cli/failures.h"

namespace kslate::cli {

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
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app.exit(error);
      if (argc == 1) fmt::print(stderr, "{}", app.help());
      const auto unknown = app.remaining();
      throw UsageError(usage_complaint(error.what(), unknown.empty() ? "" : unknown.front()));
    }
    chosen(arguments);
    return 0;
  });
}

}  // namespace kslate::cli
