#pragma once

#include "store/postgres/connection.h"
#include "store/store.h"

// The tables `tiles` and `expired_rows`. See TreeStore for the contracts.
namespace kslate::postgres {

std::vector<Leaf> load_leaves(Connection& db, int64_t first, int64_t last);
int64_t find_last_expiry(Connection& db, const std::string& epoch);
void save_tiles(Connection& db, int64_t first, const std::vector<std::string>& tiles, int64_t log_end);

/// Adds the statement that saves the rows, which are given by position.
void save_expired_rows(const Connection& db, const std::map<int64_t, ExpiredRow>& rows, Sql& script);

/// Deletes some rows of the first few discarded chains, leaving their traces, and then the chains that have no rows
/// left. True if there may be more.
bool delete_discarded(Connection& db);

}  // namespace kslate::postgres
