#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/chains.h"

// Records are found through lists, in each of which a record has at most one index entry. The engine decides what the
// lists and their keys mean; a store only keeps them in order.
namespace kslate {

inline constexpr int64_t kDependentsPerQuery = 500;
/// How many rows, or index entries, one page of `references` covers.
inline constexpr int64_t kReferencesPerPage = 10000;

/// What an index entry is about: a record or, as `RECORD/SEQ`, one of its rows.
inline std::string subject_of_row(const std::string& record, int64_t seq) { return record + '/' + std::to_string(seq); }

inline std::string record_of_subject(const std::string& subject) {
  return subject.substr(0, subject.find('/', subject.find('/') + 1));
}

/// An index entry's sort position. Index entries with the same key are ordered by these members.
struct IndexPlace {
  int64_t rank = -1;
  Timestamp created_at;
  std::string epoch;
};

/// A search condition: a record must have an index entry with this key in this list.
struct IndexTerm {
  std::string list;
  std::string key;
  /// Only index entries of this rank meet the term.
  int64_t rank = 0;
};

/// Asks for the next few index entries of one list, in the order of their keys and places.
struct IndexQuery {
  std::string class_name;
  std::string list;
  /// The index entries begin just past this key and place.
  std::string key;
  IndexPlace after;
  /// They end with this key; by default, with the one at which they begin.
  std::optional<std::string> last_key;
  bool descending = false;
  int64_t limit = 1;
  /// Further terms that an index entry's record must meet for `IndexHit::fits` to be true.
  std::vector<IndexTerm> also;
  /// An index entry that is due after this time does not fit.
  Timestamp due_by = Timestamp::max();
};

struct IndexHit {
  std::string subject;
  std::string key;
  IndexPlace place;
  bool fits = true;
};

struct IndexEntry {
  std::string subject;
  std::string list;
  std::string class_name;
  std::string key;
  IndexPlace place;
  std::optional<Timestamp> due;
};

/// Says that the row `by` has a premise on a field version in another record. If that record did not exist, the epoch
/// of `on` is empty.
struct Dependency {
  ChainName on;
  std::string field;
  int64_t version = 0;
  RowAddress by;

  auto operator<=>(const Dependency&) const = default;
};

/// A record's current chain and its index entries, at one moment.
struct IndexedRecord {
  StatePtr state;
  std::vector<IndexEntry> entries;
};

struct ReferencePage {
  /// The chains referred to. `seq` is the chain's highest on a page of rows, and 0 on a page of index entries.
  std::vector<RowAddress> chains;
  /// The cursor of the next page; empty on the last page.
  std::string next;
};

/// How many index entries there are at one moment, by list and then by the first letter of their keys.
using InitialCounts = std::map<std::string, std::map<char, int64_t>>;

/// Finds records by their index entries, and rows by what they rest on.
class IndexStore {
 public:
  virtual std::vector<IndexHit> find(const IndexQuery& query) = 0;
  /// The first few index entries of a list that are due after `after` and by `until`, soonest first.
  virtual std::vector<std::pair<std::string, Timestamp>> due_between(const std::string& class_name,
                                                                     const std::string& list, Timestamp after,
                                                                     Timestamp until, int64_t limit) = 0;
  /// No key in those lists may be empty.
  virtual InitialCounts count_by_initial(const std::string& class_name, const std::vector<std::string>& lists) = 0;
  virtual IndexedRecord indexed(const std::string& record) = 0;
  /// The chains to which a page of the store's rows or index entries claim to belong, less the discarded ones.
  virtual ReferencePage references(const std::string& cursor) = 0;
  /// The revision of the class by which all of its records have been indexed; 0 while it has the indexes of format 1.
  virtual int64_t indexed_revision(const std::string& class_name) = 0;
  virtual void set_indexed_revision(const std::string& class_name, int64_t revision) = 0;

  /// A page of the dependencies on `after`'s chain, from just past `after` up to `last_version` of `last_field`.
  virtual std::vector<Dependency> dependents(const Dependency& after, const std::string& last_field,
                                             int64_t last_version) = 0;
  /// The dependencies of the chain's rows with seqs from `first` to `last`.
  virtual std::vector<Dependency> dependencies(const ChainName& by, int64_t first, int64_t last) = 0;

  /// Up to `limit` records whose labelled reads under the label were last used at or after `since`.
  virtual std::vector<std::string> records_read(const std::string& identity, const std::string& label, Timestamp since,
                                                int64_t limit) = 0;

 protected:
  ~IndexStore() = default;
};

/// Visits the dependencies on versions `first` to `last` of a field, or of every field if `field` is empty, until
/// `visit` returns false.
void for_each_dependent(IndexStore& store, const ChainName& on, const std::string& field, int64_t first, int64_t last,
                        const std::function<bool(const Dependency&)>& visit);

}  // namespace kslate
