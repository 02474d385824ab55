#pragma once

#include <filesystem>
#include <memory>

#include "base/file.h"
#include "store/sqlite/database.h"

// The store's folder and tables. Opening throws std::runtime_error with a message for the operator.
namespace kslate::sqlite {

/// The one connection that writes and checkpoints, with the lock that makes it the only one.
class WriteConnection {
 public:
  /// Creates the store if need be.
  WriteConnection(const std::filesystem::path& folder, bool waits);
  Database& database() { return *database_; }

 private:
  File lock_;
  std::unique_ptr<Database> database_;
};

/// Opens an existing store.
std::unique_ptr<Database> open_reader(const std::filesystem::path& folder);

/// Whether the store has yet to be opened for writing by this version, and so lacks the tables that format 2 added.
bool has_format_1(Database& database);

/// Copies a store, which may be in use, into a folder that holds none. The copy is marked as one.
void back_up(const std::filesystem::path& folder, const std::filesystem::path& target);

}  // namespace kslate::sqlite
