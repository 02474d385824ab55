#pragma once

#include "engine/upkeep/restore.h"
#include "server/settings.h"

// Wires the stores, the engine and the transports into a running process. Call these before any other thread starts.
namespace kslate::server {

/// Runs a gateway until the process is asked to stop.
void serve(const GatewaySettings& settings);

/// Does upkeep until the process is asked to stop. With a `probe_listen`, it serves health and metrics there.
void run_worker(const WorkerSettings& settings, const std::string& probe_listen);
/// Does upkeep until nothing is left.
void run_worker_once(const std::string& store);

/// Completes any pending restore, so that the store can take writes. Returns what the restore ended, if there was one.
std::optional<Restored> put_into_service(Store& store);

}  // namespace kslate::server
