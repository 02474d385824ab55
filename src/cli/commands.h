#pragma once

#include "terminal/command.h"
#include "terminal/output.h"

// Each file of this folder declares its own commands.
namespace kslate::cli {

using namespace terminal;

inline constexpr const char* kDefaultStore = "./kslate-data";
inline constexpr const char* kPolicyFile = "policy.yaml";
inline constexpr const char* kKeysFile = "keys.yaml";

void add_set_up_commands(Commands& commands);
void add_serve_command(Commands& commands);
void add_mcp_command(Commands& commands);
void add_upkeep_commands(Commands& commands);
void add_read_commands(Commands& commands);
void add_fleet_commands(Commands& commands);
void add_owner_commands(Commands& commands);
void add_write_commands(Commands& commands);
void add_control_commands(Commands& commands);
void add_rehearse_command(Commands& commands);
void add_history_commands(Commands& commands);
void add_audit_commands(Commands& commands);
void add_provenance_commands(Commands& commands);
void add_redact_command(Commands& commands);

}  // namespace kslate::cli
