#pragma once

#include <filesystem>
#include <memory>

#include "store/store.h"

// The embedded store: one folder, one writing process. Opening throws std::runtime_error with the cause.
namespace kslate {

/// Creates the store if need be.
std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& folder, Clock clock = system_now);

/// The same, but if another process has the store, it waits for its turn.
std::unique_ptr<Store> await_sqlite_store(const std::filesystem::path& folder);

/// Shows the store as it stands now, whether or not a gateway is writing to it. Takes no writes.
std::unique_ptr<Store> open_sqlite_snapshot(const std::filesystem::path& folder);

}  // namespace kslate
