#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

// Records are found through lists, in each of which a record has at most one entry. The engine decides what the lists
// and their keys mean; a store only keeps them in order.
namespace kslate {

struct IndexEntry {
  std::string list;
  /// Without one, the record leaves the list.
  std::optional<std::string> key;
  int64_t rank = 0;
  /// When a lease runs out.
  std::optional<Timestamp> due;
  /// Set if the entry is for one row. It is then found as `RECORD/SEQ`, and outlasts a replacing of the record's own.
  std::optional<int64_t> seq;

  std::string subject(const std::string& record) const { return seq ? record + '/' + std::to_string(*seq) : record; }
};

inline std::string record_of_subject(const std::string& subject) {
  return subject.substr(0, subject.find('/', subject.find('/') + 1));
}

/// Entries of one key are ordered by these members.
struct IndexPlace {
  int64_t rank = -1;
  Timestamp created_at;
  std::string epoch;
};

/// The entries of a list that have a key.
struct IndexTerm {
  std::string list;
  std::string key;
  /// Only entries of this rank meet the term.
  int64_t rank = 0;
};

/// The next few entries of one list and key, in order.
struct IndexQuery {
  std::string class_name;
  std::string list;
  std::string key;
  IndexPlace after;
  int64_t rank_below = INT64_MAX;
  int64_t limit = 1;
  /// What else an entry's record must have, to fit.
  std::vector<IndexTerm> also;
  /// No entry that is due later fits.
  Timestamp due_by = Timestamp::max();
};

struct IndexHit {
  std::string record;
  IndexPlace place;
  bool fits = true;
};

/// An entry as a store holds it.
struct StoredEntry {
  std::string subject;
  std::string list;
  std::string class_name;
  std::string key;
  IndexPlace place;
  std::optional<Timestamp> due;
};

}  // namespace kslate
