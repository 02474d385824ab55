#pragma once

#include "cli/commands.h"
#include "server/settings.h"

// The arguments that the commands which open a store for writing share.
namespace kslate::cli {

Argument store_argument();
Argument log_level_argument();
Arguments kube_arguments();

/// `--store`, or else KSLATE_STORE, which keeps a database's password off the command line.
std::string store_to_run(const Input& input);
server::WorkerSettings worker_settings(const Input& input);

}  // namespace kslate::cli
