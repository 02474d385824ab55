#pragma once

#include "terminal/command.h"
#include "terminal/output.h"

// Each file of this folder declares its own commands.
namespace kslate::cli {

using namespace terminal;

void add_project_commands(Commands& commands);
void add_task_commands(Commands& commands);
void add_set_up_commands(Commands& commands);
void add_serve_command(Commands& commands);
void add_mcp_command(Commands& commands);
void add_guard_commands(Commands& commands);
void add_upkeep_commands(Commands& commands);
void add_read_commands(Commands& commands);
void add_fleet_commands(Commands& commands);
void add_owner_commands(Commands& commands);
void add_write_commands(Commands& commands);
void add_control_commands(Commands& commands);
void add_rehearse_command(Commands& commands);
void add_history_commands(Commands& commands);
void add_audit_commands(Commands& commands);
void add_head_commands(Commands& commands);
void add_witness_command(Commands& commands);
void add_provenance_commands(Commands& commands);
void add_redact_command(Commands& commands);

/// `kslate status` with no record.
void show_project(const Input& input);

}  // namespace kslate::cli
