#pragma once

#include "store/sqlite/database.h"
#include "store/store.h"

// The tables of scoped reads and idempotency keys.
namespace kslate::sqlite {

void load_caller_keys(Database& database, const Wanted& wanted, Loaded& loaded);
void save_caller_keys(Database& database, const Changes& changes);

std::map<CallerKey, ScopedRead> load_scoped_reads_after(Database& database, const CallerKey& key);
std::map<CallerKey, Remembered> load_requests_after(Database& database, const CallerKey& key);

/// Deletes a few that are past their windows. True if there may be more.
bool delete_old_caller_keys(Database& database, Timestamp now);

}  // namespace kslate::sqlite
