#pragma once

#include "store/sqlite/database.h"
#include "store/store.h"

// The tables that only help to find things: `entries` and `dependents`.
namespace kslate::sqlite {

void save_index_changes(Database& database, const IndexChanges& changes);
void save_dependency_changes(Database& database, const DependencyChanges& changes);

std::vector<IndexHit> find_entries(Database& database, const IndexQuery& query);
std::vector<std::pair<std::string, Timestamp>> find_due(Database& database, const std::string& class_name,
                                                        const std::string& list, Timestamp after, Timestamp until,
                                                        int64_t limit);
InitialCounts count_entries(Database& database, const std::string& class_name, const std::vector<std::string>& lists);
std::vector<IndexEntry> load_entries(Database& database, const std::string& record);
std::vector<Dependency> find_dependents(Database& database, const Dependency& after, const std::string& last_field,
                                        int64_t last_version);
std::vector<Dependency> find_dependencies(Database& database, const ChainName& by, int64_t first, int64_t last);
/// Implements `IndexStore::references`, for the rows up to `log_end`.
ReferencePage load_references(Database& database, const std::string& cursor, int64_t log_end);

}  // namespace kslate::sqlite
