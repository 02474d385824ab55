#pragma once

#include <filesystem>
#include <memory>

#include "store/store.h"

// The embedded store: one folder, one writing process. Opening throws std::runtime_error with the cause.
namespace kslate {

/// How far the saved states may fall behind the rows before they are brought up to date. The indexes of idempotency
/// keys and labelled reads may fall an eighth as far behind.
inline constexpr int64_t kRowsBetweenSweeps = 524288;

/// Opens the store for writing, and creates it if need be.
std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& folder, Clock clock = {},
                                         int64_t rows_between_sweeps = kRowsBetweenSweeps);

/// Like `open_sqlite_store`, but waits if another process has the store open for writing.
std::unique_ptr<Store> await_sqlite_store(const std::filesystem::path& folder);

/// Opens a read-only snapshot of the store, whether or not a gateway is writing to it.
std::unique_ptr<Store> open_sqlite_snapshot(const std::filesystem::path& folder);

}  // namespace kslate
