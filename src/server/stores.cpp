#include "server/stores.h"

#include "store/postgres/postgres_store.h"
#include "store/sqlite/layout.h"
#include "store/sqlite/sqlite_store.h"

namespace kslate::server {

bool is_postgres(const std::string& location) {
  if (location.starts_with("postgres://") || location.starts_with("postgresql://")) return true;
  // Taken for a folder, a mistyped URL would put its password into a file's name and into messages.
  if (location.find(":/") != std::string::npos || location.find("password=") != std::string::npos) {
    throw std::runtime_error("a store is a folder, or a URL that starts with postgres://");
  }
  return false;
}

std::unique_ptr<Store> open_store(const std::string& location, StoreUse use) {
  if (is_postgres(location)) return open_postgres_store(location, use == StoreUse::kCreateOrWrite);
  if (use == StoreUse::kRead) return open_sqlite_snapshot(location);
  // Throws if there is no store, which opening for writing would create.
  if (use == StoreUse::kWrite) sqlite::open_reader(location);
  return open_sqlite_store(location);
}

}  // namespace kslate::server
