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

/// Entries of one key are ordered by these members.
struct IndexPlace {
  int64_t rank = -1;
  Timestamp created_at;
  std::string epoch;
};

struct IndexQuery {
  std::string class_name;
  std::string list;
  std::string key;
  /// Lists in which the record must also have these keys.
  std::vector<std::pair<std::string, std::string>> also;
  IndexPlace after;
  int64_t rank_below = INT64_MAX;
  /// Entries that are due later are left out.
  Timestamp due_by = Timestamp::max();
  int64_t limit = 1;
};

struct IndexHit {
  std::string record;
  IndexPlace place;
};

}  // namespace kslate
