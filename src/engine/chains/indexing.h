#pragma once

#include "engine/chains/index_keys.h"
#include "engine/chains/open_chain.h"
#include "model/record_class.h"

// What a store's indexes hold. Every record is in the list "", and in one keyed by its id. An indexed field has a list
// of its own name, keyed by the value; a task's is keyed by whether it is done. Each open value request has an index
// entry of its own, ranked by its time. For the lists of a task's queue, see queue_index.h.
namespace kslate {

/// A change to one of a record's index entries.
struct IndexUpdate {
  std::string list;
  /// The new key. If absent, the index entry is removed.
  std::optional<std::string> key;
  int64_t rank = 0;
  /// When a task that has a holder comes on offer again.
  std::optional<Timestamp> due;
  /// Set if the index entry is for one row. It is then kept when the record's own index entries are replaced.
  std::optional<int64_t> seq;
  /// The field that it indexes, if any.
  const Field* field = nullptr;
  /// The class whose list it is, if that is not the record's own.
  std::string class_name;
};

/// What index entries depend on besides their own chain.
struct Surroundings {
  IndexStore& store;
  const Catalog& catalog;
  Moment time;
  /// The live state of a record that cannot change before the index entries are saved; null for any other record.
  std::function<const RecordState*(const std::string& record)> locked;
  /// The records whose index entries are all being made afresh.
  std::set<std::string> reviewed;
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

inline constexpr const char* kIds = "/id";
inline constexpr const char* kOpen = "open";
inline constexpr const char* kDone = "done";
inline constexpr const char* kValueRequests = "/requests";

/// The field's value; nothing if it is unwritten, erased or damaged.
std::optional<Json> indexable_value(const OpenChain& chain, const std::string& field);

/// Whether the chain's changes have written or erased the field.
bool has_changed(const OpenChain& chain, const std::string& field);

/// The index entries that the chain's changes alter: all of them if they create the record or replace its index.
std::vector<IndexUpdate> updates_of(const Surroundings& around, const RecordClass& definition, const OpenChain& chain);

}  // namespace indexing
}  // namespace kslate
