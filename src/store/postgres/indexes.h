#pragma once

#include "store/postgres/connection.h"
#include "store/store.h"

// Queries of the index tables, `entries` and `dependents`. Each implements a method of `IndexStore`.
namespace kslate::postgres {

std::vector<IndexHit> find_entries(Connection& db, const IndexQuery& query);
std::vector<std::pair<std::string, Timestamp>> find_due(Connection& db, const std::string& class_name,
                                                        const std::string& list, Timestamp after, Timestamp until,
                                                        int64_t limit);
IndexedRecord load_indexed(Connection& db, const std::string& record);
std::vector<Dependency> find_dependents(Connection& db, const Dependency& after, const std::string& last_field,
                                        int64_t last_version);
std::vector<Dependency> find_dependencies(Connection& db, const ChainName& by, int64_t first, int64_t last);
ReferencePage load_references(Connection& db, const std::string& cursor);

}  // namespace kslate::postgres
