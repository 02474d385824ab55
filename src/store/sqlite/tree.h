#pragma once

#include "store/sqlite/database.h"
#include "store/tree.h"

// The tables `tiles` and `expired_rows`. See TreeStore for the contracts.
namespace kslate::sqlite {

std::vector<Leaf> load_leaves(Database& database, int64_t first, int64_t last);
void save_expired_row(Database& database, int64_t position, const ExpiredRow& row);
/// Like `TreeStore::last_expiry`, among the rows that have gone.
int64_t last_traced_expiry(Database& database, const std::string& epoch);

int64_t count_tiles(Database& database);
std::string load_tile(Database& database, int64_t number);
void save_tiles(Database& database, int64_t first, const std::vector<std::string>& tiles);

}  // namespace kslate::sqlite
