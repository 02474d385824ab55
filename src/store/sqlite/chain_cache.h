#pragma once

#include <absl/container/node_hash_map.h>

#include <array>
#include <atomic>
#include <list>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "store/sqlite/replay_backlog.h"

namespace kslate::sqlite {

/// Caches recently used live chains, packed. Saving a chain with each write would dirty a page for each, so the cache
/// runs ahead of the `chains` table, and a sweep saves it in table order, a little with each commit. Rows up to the
/// `settled` position are in the saved states; later ones are the ReplayBacklog of the next start.
///
/// Any thread may call `load` and the const members. The others need the writing connection to be held.
class ChainCache {
 public:
  /// A chain as a commit leaves it; null if it was retired.
  struct Update {
    std::string record;
    ChainPtr chain;
    bool saved = false;
  };

  explicit ChainCache(int64_t rows_between_sweeps) : rows_between_sweeps_(rows_between_sweeps) {}

  /// Call this before any other method.
  void recover(Database& database);

  /// The record's cached chain. If it is null, the table, with any backlog, is up to date for the record.
  ChainPtr find(const std::string& record) const;
  /// Like `find`, but returns null instead of waiting for the lock, which can be held through a disk sync.
  ChainPtr find_at_once(const std::string& record) const;
  /// The log position of the last row that the chains reflect. Rows reach the table a moment earlier, so readers must
  /// not look past this position.
  int64_t position() const { return position_; }

  /// The record's live chain, from the cache or else from the table. Null if it has none.
  ChainPtr load(Database& database, const std::string& record);
  /// Like `load`, but does not cache the chain, so that a scan evicts nothing. Null unless the chain with that id is
  /// live.
  ChainPtr peek(Database& database, int64_t id, const std::string& record) const;

  /// Lets the sweep save that many more chains, in the open transaction or a later one. Call it before the
  /// transaction's own saves.
  void sweep(Database& database, int64_t count);
  /// Sweeps now and then however few rows come, so that a start has little to replay. True if there is more to do.
  bool tidy(Database& database, Timestamp now);
  /// Saves every chain in the open transaction.
  void settle(Database& database);
  /// Commits the open transaction, whose last row is at `position`, and makes its updates visible to readers.
  void commit(Database& database, const std::vector<Update>& updates, int64_t position);

 private:
  using Names = std::list<const std::string*>;
  struct Cached {
    PackedChain chain;
    /// The chain's place in `saved_`, or that list's end unless reloading would give the same chain.
    Names::iterator saved;
  };
  using ByRecord = absl::node_hash_map<std::string, Cached>;
  /// What the records with one hash share.
  struct Stripe {
    /// Counts the starts and ends of the commits that change one of them, so it is odd during such a commit.
    uint64_t commit_edges = 0;
    /// The one that was used last, unpacked, since a call tends to come back to it.
    ChainPtr last_used;
  };

  static size_t bytes_of(const ByRecord::value_type& cached);
  bool is_saved(const Cached& cached) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return cached.saved != saved_.end();
  }
  Stripe& stripe_of(const std::string& record) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  ChainPtr cached_chain(const std::string& record) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::shared_ptr<const ReplayBacklog> backlog() const;
  bool needs_sweep() const;
  void start_sweep();
  /// The record's cached chain if it is ahead of the table.
  std::optional<PackedChain> unsaved(const std::string& record) const;
  void put(const std::string& record, PackedChain chain, bool saved) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void drop(ByRecord::iterator cached) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void mark_saved(ByRecord::value_type& cached) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  /// Takes the chain out of `saved_` and the byte counts.
  void uncount(ByRecord::value_type& cached) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void finish_step() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void trim() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  int64_t rows_between_sweeps_;
  mutable Mutex mutex_;
  /// Null once a sweep has saved the backlog's chains, so readers must copy this pointer before they read a chain.
  std::shared_ptr<const ReplayBacklog> backlog_ ABSL_GUARDED_BY(mutex_);
  ByRecord cached_ ABSL_GUARDED_BY(mutex_);
  /// The cached chains that can be dropped, oldest first.
  Names saved_ ABSL_GUARDED_BY(mutex_);
  size_t saved_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t unsaved_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  mutable std::array<Stripe, 512> stripes_ ABSL_GUARDED_BY(mutex_);

  std::atomic<int64_t> position_ = 0;
  /// The position of the last row when the last sweep started.
  int64_t sweep_position_ = 0;
  /// The chains that the sweep has yet to save, as id and record, the next at the back. Backlog chains have an empty
  /// record.
  std::vector<std::pair<int64_t, std::string>> to_sweep_;
  /// How many of `to_sweep_` the open transaction has saved.
  size_t swept_ = 0;
  /// How many more chains the sweep may save.
  int64_t credit_ = 0;
  bool sweeping_ = false;
  std::optional<Timestamp> next_tidying_;
};

}  // namespace kslate::sqlite
