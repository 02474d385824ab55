#pragma once

#include "store/postgres/connection.h"
#include "store/store.h"

// The feed gives every row its position in the log. A number drawn before a commit can become visible after a higher
// one, and a reader already past it would miss the row. So a batch only lists its rows in `feed`, and they get
// positions after the commit, from whichever process next needs them and locks the single row of `feed_end`.
namespace kslate::postgres {

/// Gives positions to the rows that have been committed, and returns the last position.
int64_t number_feed(Connection& db);

LogPage read_feed(Connection& db, const LogRange& range);
/// These two implement `LogStore::positions` and `LogStore::written_since`.
std::vector<int64_t> positions_in_feed(Connection& db, const RecordState& chain, int64_t first, int64_t last);
std::optional<std::vector<std::string>> written_in_feed(Connection& db, const std::string& class_name,
                                                        int64_t position);

std::vector<std::string> records_in_feed(Connection& db, int64_t after, int64_t last);

}  // namespace kslate::postgres
