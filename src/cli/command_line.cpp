#include "cli/command_line.h"

#include "cli/calls.h"

namespace kslate::cli {

int run(int argc, char** argv) {
  Program program{.name = "kslate",
                  .summary = "kslate: the shared record for fleets of AI agents",
                  .footer =
                      "For coding agents, run `kslate setup` in a git repository. For your own programs, start with "
                      "`kslate init`.\n"
                      "Client commands take their token from KSLATE_APIKEY or, given none, use the repository's store.",
                  .arguments = client_arguments(),
                  .summary_of_parent = [](std::string_view) { return "Add, list and change the repository's tasks"; }};
  for (const auto add :
       {add_project_commands, add_task_commands, add_set_up_commands, add_serve_command, add_mcp_command,
        add_guard_commands, add_upkeep_commands, add_read_commands, add_fleet_commands, add_owner_commands,
        add_write_commands, add_control_commands, add_rehearse_command, add_history_commands, add_audit_commands,
        add_head_commands, add_witness_command, add_provenance_commands, add_redact_command}) {
    add(program.commands);
  }
  return terminal::run(program, [&](Input::Given& given) {
    given[std::string(kProgramName)] = {argv[0]};
    return std::vector<std::string>(argv + 1, argv + argc);
  });
}

}  // namespace kslate::cli
