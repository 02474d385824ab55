#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/mutex.h"
#include "base/threads.h"
#include "engine/read_pool.h"
#include "store/log.h"

namespace kslate {

using Instant = std::chrono::steady_clock::time_point;

/// Tells waiting calls that it is worth looking at the store again. It carries no data, and may wake for nothing.
/// Any thread may call it.
class Wakeups {
 public:
  /// Woken calls run on `pool`.
  Wakeups(LogStore& store, ReadPool& pool);

  /// Take one before looking at the store, so that a change between the look and the wait is not missed.
  uint64_t ticket() const;
  /// Runs `wake` once: when the topic, a class or a record, has changed since the ticket, or at the deadline.
  void wait(const std::string& topic, uint64_t ticket, Instant deadline, std::function<void()> wake);

  void notify(const std::vector<std::string>& records);
  /// Wakes every waiting call, after a change to classes or credentials.
  void notify_all();
  /// Ends all waits, now and later, so that the process can stop.
  void close();
  bool closed() const;
  /// Wakes the calls whose deadline has come, or whose topic another process has changed. Returns when to call it next.
  Duration tick();

 private:
  struct Waiter {
    Instant deadline;
    std::function<void()> wake;
  };

  uint64_t& last_change(std::string_view topic) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void wake_topic(std::string_view topic) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void wake_due(Instant now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void wake_more(size_t count) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  LogStore& store_;
  ReadPool& pool_;
  mutable Mutex mutex_;
  uint64_t changes_ ABSL_GUARDED_BY(mutex_) = 0;
  /// The number of each topic's last change. Topics share slots by hash, which bounds the memory used.
  std::array<uint64_t, 4096> last_changes_ ABSL_GUARDED_BY(mutex_){};
  std::unordered_multimap<std::string, Waiter> waiters_ ABSL_GUARDED_BY(mutex_);
  /// Calls that are due to be woken. When there are many, only a few are woken at each tick.
  std::deque<std::function<void()>> not_yet_woken_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<Repeater> ticker_;
};

}  // namespace kslate
