#pragma once

#include <absl/container/btree_map.h>

#include <optional>
#include <vector>

#include "base/mutex.h"

namespace kslate::sqlite {

/// A head start that begins a sweep afresh, and takes it to its end.
inline constexpr int64_t kWholeSweep = INT32_MAX;

/// Entries that are on disk in a table that is only appended to, and have yet to reach a sorted one. Saving each as it
/// comes would dirty a page for each, so a sweep saves them in key order, some hundreds with one commit.
///
/// Any thread may call `look`. The others need the writing connection to be held.
template <class Key, class Value>
class SortingBuffer {
 public:
  using Entries = absl::btree_map<Key, Value>;
  struct Arrivals {
    std::vector<std::pair<Key, Value>> entries;
    /// The number of entries, with large ones counted several times.
    int64_t weight = 0;
  };
  static constexpr int64_t kStep = 512;

  explicit SortingBuffer(int64_t weight_between_sweeps) : weight_between_sweeps_(weight_between_sweeps) {}

  /// What `visit` makes of the entries. One that is not among them is in any later snapshot of the sorted table.
  auto look(const auto& visit) const {
    const Lock lock(mutex_);
    return visit(entries_);
  }

  /// Takes what a start finds in the appended table.
  void recover(Arrivals arrivals) {
    change_ = {.progress = progress_, .arrivals = std::move(arrivals)};
    change_.progress.arrived += change_.arrivals.weight;
    committed();
  }

  /// Takes the open transaction's arrivals, and may call `save` for earlier entries. A `head_start` starts a sweep and
  /// takes it that far. `last_id` is the end of the appended table before this transaction. When a sweep ends, the
  /// result is the id up to which that table is no longer needed.
  std::optional<int64_t> prepare(Arrivals arrivals, int64_t last_id, int64_t head_start, const auto& save) {
    change_ = {.progress = progress_, .arrivals = std::move(arrivals)};
    Progress& next = change_.progress;
    const bool is_due = head_start > 0 || next.arrived >= weight_between_sweeps_;
    if ((is_due && !next.covers) || head_start == kWholeSweep) next = {.covers = last_id};
    next.arrived += change_.arrivals.weight;
    if (!next.covers) return std::nullopt;
    // Twice as fast as the arrivals, some of which land ahead of it.
    next.credit += 2 * change_.arrivals.weight + head_start;
    if (next.credit < std::min(kStep, weight_between_sweeps_)) return std::nullopt;
    auto entry = entries_.lower_bound(next.from);
    change_.first_saved = next.from;
    for (; entry != entries_.end() && next.credit > 0; ++entry, --next.credit, ++change_.saved)
      save(entry->first, entry->second);
    if (entry == entries_.end()) return std::exchange(next.covers, std::nullopt);
    next.from = entry->first;
    return std::nullopt;
  }

  /// Call this once the transaction of the last `prepare` has committed.
  void committed() {
    const Lock lock(mutex_);
    if (change_.saved > 0) {
      const auto first = entries_.lower_bound(change_.first_saved);
      entries_.erase(first, std::next(first, change_.saved));
    }
    for (auto& [key, value] : change_.arrivals.entries) entries_.insert_or_assign(std::move(key), std::move(value));
    progress_ = std::move(change_.progress);
  }

 private:
  struct Progress {
    /// Set during a sweep: the end of the appended table when it began.
    std::optional<int64_t> covers;
    /// Where the sweep goes on. No key is less than the default.
    Key from{};
    int64_t credit = 0;
    /// The weight that has come since the last sweep began.
    int64_t arrived = 0;
  };
  struct Change {
    Progress progress;
    Arrivals arrivals;
    Key first_saved{};
    ptrdiff_t saved = 0;
  };

  int64_t weight_between_sweeps_;
  /// Held to change `entries_`, and to read them without the writing connection.
  mutable Mutex mutex_;
  Entries entries_;
  Progress progress_;
  Change change_;
};

}  // namespace kslate::sqlite
