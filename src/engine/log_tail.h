#pragma once

#include <deque>

#include "engine/wakeups.h"
#include "model/record_class.h"

namespace kslate {

/// A row of the log, checked and printed.
struct LoggedRow {
  int64_t position = 0;
  /// Only its record, field and role, which decide who may see it.
  Row row;
  std::string text;
  Timestamp kept_until;
};

using LoggedRows = std::vector<std::shared_ptr<const LoggedRow>>;

/// The end of one class's log, read once for all the calls that follow it. Any thread may call it.
class LogTail {
 public:
  LogTail(Store& store, Wakeups& wakeups) : store_(store), wakeups_(wakeups) {}

  /// As `Store::log_end`, but it may lack what other processes have written since the last wake-up.
  int64_t end();

  struct Stretch {
    int64_t end = 0;
    /// All the class's rows between the position and `end`; nothing if only the store has them.
    std::optional<LoggedRows> rows;
    /// What the store's cursors begin with, which changes if it is put back to an earlier state.
    std::string prefix;
  };
  Stretch after(int64_t position, const RecordClass& definition);

 private:
  /// These need the lock.
  void refresh_end();
  void catch_up(const RecordClass& definition);
  void start_at(int64_t position);

  Store& store_;
  Wakeups& wakeups_;

  std::mutex mutex_;
  std::optional<uint64_t> ticket_;
  Instant refreshed_at_;
  int64_t end_ = -1;
  std::string prefix_;
  /// Nothing until a class with a `ttl` needs it.
  std::optional<Timestamp> now_;
  /// `rows_` are those past `after_` and up to `reached_`.
  int64_t after_ = -1;
  int64_t reached_ = -1;
  std::deque<std::shared_ptr<const LoggedRow>> rows_;
};

/// Each class's tail, for as long as a call holds it.
class LogTails {
 public:
  LogTails(Store& store, Wakeups& wakeups) : store_(store), wakeups_(wakeups) {}

  std::shared_ptr<LogTail> of(const RecordClass& definition);

 private:
  Store& store_;
  Wakeups& wakeups_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<LogTail>> by_class_;
};

}  // namespace kslate
