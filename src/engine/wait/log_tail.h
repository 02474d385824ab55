#pragma once

#include <deque>

#include "base/mutex.h"
#include "engine/wait/wakeups.h"
#include "model/record_class.h"
#include "store/store.h"

namespace kslate {

/// A row of the log, checked and printed.
struct LoggedRow {
  int64_t position = 0;
  /// Has only the record, field and role, which decide who may see the row.
  Row row;
  std::string text;
  Timestamp kept_until;
};

using LoggedRows = std::vector<std::shared_ptr<const LoggedRow>>;

/// The end of one class's log, read once for all the calls that follow it. Any thread may call it.
class LogTail {
 public:
  LogTail(Store& store, Wakeups& wakeups) : store_(store), wakeups_(wakeups) {}

  /// Like `LogStore::log_end`, but may miss what other processes have written since the last wake-up.
  int64_t end();

  struct Stretch {
    int64_t end = 0;
    /// All the class's rows between the given position and `end`; nothing if they must be read from the store.
    std::optional<LoggedRows> rows;
    /// The store's `cursor_prefix`, which changes when the store is restored.
    std::string prefix;
  };
  Stretch after(int64_t position, const RecordClass& definition);

 private:
  void refresh_end() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void catch_up(const RecordClass& definition) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void start_at(int64_t position) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Store& store_;
  Wakeups& wakeups_;

  Mutex mutex_;
  std::optional<uint64_t> ticket_ ABSL_GUARDED_BY(mutex_);
  Instant refreshed_at_ ABSL_GUARDED_BY(mutex_);
  int64_t end_ ABSL_GUARDED_BY(mutex_) = -1;
  std::string prefix_ ABSL_GUARDED_BY(mutex_);
  /// The store's time, read only once a class with a `ttl` needs it.
  std::optional<Timestamp> now_ ABSL_GUARDED_BY(mutex_);
  /// `rows_` holds the rows with positions past `after_` and up to `reached_`.
  int64_t after_ ABSL_GUARDED_BY(mutex_) = -1;
  int64_t reached_ ABSL_GUARDED_BY(mutex_) = -1;
  std::deque<std::shared_ptr<const LoggedRow>> rows_ ABSL_GUARDED_BY(mutex_);
};

/// Each class's tail, for as long as a call holds it.
class LogTails {
 public:
  LogTails(Store& store, Wakeups& wakeups) : store_(store), wakeups_(wakeups) {}

  std::shared_ptr<LogTail> of(const RecordClass& definition);

 private:
  Store& store_;
  Wakeups& wakeups_;
  Mutex mutex_;
  std::map<std::string, std::weak_ptr<LogTail>> by_class_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kslate
