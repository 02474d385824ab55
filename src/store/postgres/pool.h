#pragma once

#include <condition_variable>
#include <functional>
#include <vector>

#include "base/mutex.h"
#include "store/postgres/connection.h"

namespace kslate::postgres {

/// A bounded set of connections, made as they are needed. Any thread may call it.
class Pool {
 public:
  /// Connects once, and throws Error if that fails.
  /// `greet` runs on each later connection before it is used, since that may be to another server.
  Pool(std::string url, std::function<void(Connection&)> greet);

  /// Runs `work` on a pooled connection, and retries it after a transient Error. So `work` must turn a failure that may
  /// have committed into something other than Error. Gives up with UNAVAILABLE.
  /// A nested call gets the same connection: waiting for a second one while holding locks could deadlock a pooler.
  void use(const std::function<void(Connection&)>& work);

  /// Whether the last use succeeded, and was recent. Never blocks.
  bool healthy() const;

 private:
  using Instant = std::chrono::steady_clock::time_point;

  std::unique_ptr<Connection> take();
  void give_back(std::unique_ptr<Connection> connection);
  std::unique_ptr<Connection> connect();
  std::unique_ptr<Connection> open() const;
  bool is_silent() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void note_outcome(const Error* failure);

  const std::string url_;
  const std::function<void(Connection&)> greet_;
  mutable Mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Connection>> idle_ ABSL_GUARDED_BY(mutex_);
  size_t lent_ ABSL_GUARDED_BY(mutex_) = 0;

  /// Zero unless the last try to connect failed.
  Duration backoff_ ABSL_GUARDED_BY(mutex_){};
  Instant next_connect_ ABSL_GUARDED_BY(mutex_);
  Instant last_success_ ABSL_GUARDED_BY(mutex_);
  bool failing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace kslate::postgres
