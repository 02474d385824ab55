#pragma once

#include "engine/chains/open_chain.h"
#include "model/record_class.h"

// What a store's indexes hold. Every record is in the list "". An indexed field has a list of its own name, keyed by a
// hash of the value; a task's is keyed by whether it is done. A task that is not done is in its queue too, ranked by
// attempts. Each open value request has an index entry of its own, ranked by its time.
namespace kslate {

/// A change to one of a record's index entries.
struct IndexUpdate {
  std::string list;
  /// The new key. If absent, the index entry is removed.
  std::optional<std::string> key;
  int64_t rank = 0;
  /// When a lease runs out.
  std::optional<Timestamp> due;
  /// Set if the index entry is for one row. It is then kept when the record's own index entries are replaced.
  std::optional<int64_t> seq;
};

/// The pseudo-field under which answers to value requests are indexed. An answer is a dependency on this field, with
/// the value request's seq as the version.
inline constexpr std::string_view kAnswersField = "/answers";
/// The pseudo-field under which bridges are indexed. What rested on a row of a deleted record is a dependency on this
/// field, with the row's seq as the version.
inline constexpr std::string_view kBridgesField = "/bridges";

/// The dependencies that a row has.
std::vector<Dependency> dependencies_of(const Row& row);

/// The row that answered the chain's value request at `seq`, if one has.
std::optional<CheckedRow> load_answer(Store& store, const RecordState& chain, int64_t seq);

namespace indexing {

inline constexpr const char* kUnwritten = "";
inline constexpr const char* kOpen = "open";
inline constexpr const char* kDone = "done";
inline constexpr const char* kValueRequests = "/requests";

/// The name of a task's queue list. It cannot clash with a field's list, since no field's name has a slash.
inline std::string queue_of(const std::string& task) { return task + "/queue"; }

/// A value's index key. The hash is keyed, so that a redacted value cannot be guessed from what remains in the index.
std::string key_of(const IndexStore& store, const Json& value);

/// The index entries that the chain's changes alter: all of them if they create the record or replace its index.
std::vector<IndexUpdate> updates_of(const IndexStore& store, const RecordClass& definition, const OpenChain& chain);

}  // namespace indexing
}  // namespace kslate
