#pragma once

#include <atomic>
#include <list>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/mutex.h"
#include "store/sqlite/replay_backlog.h"

namespace kslate::sqlite {

/// Caches recently used live chains. Saving a chain with each write would dirty a page for each, so the cache runs
/// ahead of the `chains` table, and a sweep saves it in table order, a little with each commit. Rows up to the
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

  /// Saves the sweep's next few chains in the open transaction. Call it before the transaction's own saves.
  void sweep(Database& database, size_t count);
  /// Commits the open transaction, whose last row is at `position`, and makes its updates visible to readers.
  void commit(Database& database, const std::vector<Update>& updates, int64_t position);
  /// Saves every chain, in a transaction of its own.
  void settle(Database& database);

 private:
  using Names = std::list<const std::string*>;
  struct Cached {
    ChainPtr chain;
    /// The chain's place in `saved_`. Set only if reloading would give the same chain, so that it can be evicted.
    std::optional<Names::iterator> saved;
  };
  using ByRecord = std::unordered_map<std::string, Cached>;

  std::shared_ptr<const ReplayBacklog> backlog() const;
  bool needs_sweep() const;
  void start_sweep();
  /// The record's cached chain if it is ahead of the table; otherwise null.
  ChainPtr unsaved(const std::string& record) const;
  void mark(ByRecord::value_type& cached, bool saved) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void finish_step() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void trim() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  int64_t rows_between_sweeps_;
  mutable Mutex mutex_;
  /// Null once a sweep has saved the backlog's chains, so readers must copy this pointer before they read a chain.
  std::shared_ptr<const ReplayBacklog> backlog_ ABSL_GUARDED_BY(mutex_);
  ByRecord cached_ ABSL_GUARDED_BY(mutex_);
  /// The cached chains that can be dropped, oldest first.
  Names saved_ ABSL_GUARDED_BY(mutex_);
  /// Counts the starts and ends of commits, so it is odd during one.
  uint64_t commit_edges_ ABSL_GUARDED_BY(mutex_) = 0;

  std::atomic<int64_t> position_ = 0;
  /// The position of the last row when the last sweep started.
  int64_t sweep_position_ = 0;
  /// The chains that the sweep has yet to save, as id and record, the next at the back. Backlog chains have an empty
  /// record.
  std::vector<std::pair<int64_t, std::string>> to_sweep_;
  /// How many of `to_sweep_` the open transaction has saved.
  size_t swept_ = 0;
  bool sweeping_ = false;
};

}  // namespace kslate::sqlite
