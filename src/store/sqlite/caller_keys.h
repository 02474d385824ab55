#pragma once

#include "store/sqlite/database.h"
#include "store/store.h"

// The tables of labelled reads and idempotency keys.
namespace kslate::sqlite {

void load_caller_keys(Database& database, const Wanted& wanted, Loaded& loaded);
void save_caller_keys(Database& database, const Changes& changes);

std::map<CallerKey, LabelledRead> load_labelled_reads_after(Database& database, const CallerKey& key);
std::map<CallerKey, KeptAnswer> load_kept_answers_after(Database& database, const CallerKey& key);

std::vector<std::string> load_records_read(Database& database, const std::string& identity, const std::string& label,
                                           Timestamp since, int64_t limit);
std::vector<CallerKey> load_reads_before(Database& database, Timestamp time);

/// Deletes a few idempotency keys that are past their window. True if there may be more.
bool delete_old_answers(Database& database, Timestamp now);

}  // namespace kslate::sqlite
