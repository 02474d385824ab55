#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "store/sqlite/database.h"
#include "store/store.h"

// Rows of all chains go to the end of one table, so that a commit dirties few pages. A chain finds its own through
// lists of their positions: the list "" by seq, and one for each field in the order of its versions. A list is cut into
// blocks. A full block is written once, and the open one is kept with the chain's state.
namespace kslate::sqlite {

struct Chain {
  int64_t id = 0;
  StatePtr state;
  std::map<std::string, std::vector<int64_t>> open_blocks;
};

using ChainPtr = std::shared_ptr<const Chain>;

/// A chain as its table holds it, in a fraction of the memory.
struct PackedChain {
  /// The chain's state must be readable.
  explicit PackedChain(const Chain& chain);
  ChainPtr unpacked() const;

  std::string_view state() const { return std::string_view(bytes).substr(0, state_bytes); }
  std::string_view open_blocks() const { return std::string_view(bytes).substr(state_bytes); }

  int64_t id = 0;
  /// The latest time there is, if the chain never expires.
  Timestamp expires_at;
  std::string bytes;
  size_t state_bytes = 0;
};

/// The ids and records of a page of live and archived chains, of one class or, if it is empty, of all.
std::vector<std::pair<int64_t, std::string>> chain_names(Database& database, const std::string& class_name,
                                                         int64_t after_id);
/// Each loads a chain as it was last saved, or returns null if there is none.
ChainPtr load_live_chain(Database& database, const std::string& record);
ChainPtr load_live_chain(Database& database, int64_t id);
ChainPtr load_archived_chain(Database& database, const std::string& record, const std::string& epoch);
ChainPtr load_archived_chain(Database& database, int64_t id);

/// The record's archived states, oldest first.
std::vector<StatePtr> load_archives(Database& database, const std::string& record);

/// The last record version of the record's earlier lives; 0 if it has had none.
int64_t load_last_version(Database& database, const std::string& record);
std::map<std::string, int64_t> load_last_versions_after(Database& database, const std::string& hash);
void save_last_versions(Database& database, const Changes& changes);

/// Gives a new chain its id.
void create_chain(Database& database, Chain& chain);
void save_chain(Database& database, const Chain& chain, Fate fate = Fate::kLive);
/// Leaves the chain's fate as it is.
void save_chain(Database& database, const PackedChain& chain);

/// The highest position that any row has had, deleted rows included.
int64_t last_position(Database& database);
/// Keeps the positions up to this one from being given out, though they may have no row.
void use_up_positions(Database& database, int64_t position);
/// Stores the row and enters it in the chain's lists.
void append_row(Database& database, Chain& chain, const AddedRow& row, int64_t position);
/// Applies to a chain a row that was stored after the chain was last saved.
void catch_up(Chain& chain, const StoredRow& stored, int64_t position);

std::vector<StoredRow> load_rows(Database& database, const Chain& chain, const RowRange& range);
LogPage load_log(Database& database, const LogRange& range);
std::vector<int64_t> load_positions(Database& database, const Chain& chain, int64_t first, int64_t last);
std::optional<std::vector<std::string>> load_written_since(Database& database, const std::string& class_name,
                                                           int64_t position);
void erase_payload(Database& database, const Chain& chain, int64_t seq);

/// Like `TreeStore::last_expiry`, among the rows that have yet to go.
int64_t last_discarded_expiry(Database& database, const std::string& epoch);
/// Deletes a few hundred rows of discarded chains, leaving their traces. True if there may be more.
bool delete_discarded(Database& database);

}  // namespace kslate::sqlite
