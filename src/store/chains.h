#pragma once

#include <functional>
#include <span>

#include "model/refusal.h"
#include "model/state.h"

namespace kslate {

inline constexpr int64_t kChainsPerPage = 100;

struct ChainName {
  std::string record;
  std::string epoch;

  auto operator<=>(const ChainName&) const = default;
};

struct RowAddress {
  ChainName chain;
  int64_t seq = 0;

  auto operator<=>(const RowAddress&) const = default;
};

/// Consecutive rows of a chain: by seq or, if a field is named, the rows that set its versions, counted from 1.
struct RowRange {
  std::string field;
  int64_t first = 1;
  int64_t last = 0;
  bool newest_first = false;
  /// Soft limit on the size of the rows loaded, in bytes. The row that crosses it is included.
  size_t max_bytes = 8 << 20;
};

struct ListedChain {
  StatePtr state;
  bool archived = false;
};

struct ChainPage {
  std::vector<ListedChain> chains;
  /// The cursor of the next page; empty on the last page.
  std::string next;
};

/// Loads states and rows.
class ChainStore {
 public:
  virtual Moment time() = 0;
  Timestamp now() { return time().now; }

  /// The record's chain that has not been retired, though it may have expired. Null if there is none.
  virtual StatePtr current(const std::string& record) = 0;
  /// Like `current`, for the first of the records and for as many after it as cost little more.
  virtual std::vector<StatePtr> current_of_first(std::span<const std::string> records) {
    return {current(records.front())};
  }
  /// Like `current`, but returns null if finding out would block.
  virtual StatePtr current_in_memory(const std::string& /*record*/) const { return nullptr; }
  /// The archive of that epoch or, if `epoch` is empty, the latest. Null if there is none.
  virtual StatePtr archived(const std::string& record, const std::string& epoch) = 0;
  /// The record's archives and its current chain, oldest first.
  virtual std::vector<StatePtr> lives(const std::string& record) = 0;
  /// A short page of the current and archived chains of one class, or of all if `class_name` is empty.
  /// They come in the order in which they began.
  virtual ChainPage chains(const std::string& class_name, const std::string& cursor) = 0;
  /// Loads the rows of a range, which must lie within `chain`. Rows that the store has lost or discarded are left out.
  virtual std::vector<StoredRow> rows(const RecordState& chain, const RowRange& range) = 0;
  /// Those of the rows that are small, in any order. A store that gains nothing by loading them together gives none.
  virtual std::vector<StoredRow> small_rows(std::span<const RowAddress> /*addresses*/) { return {}; }

 protected:
  ~ChainStore() = default;
};

/// Visits what `chains` lists, page after page.
void for_each_chain(ChainStore& store, const std::string& class_name,
                    const std::function<void(const ListedChain&)>& visit);

Refusal foreign_cursor();

}  // namespace kslate
