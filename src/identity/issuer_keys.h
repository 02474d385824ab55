#pragma once

#include <atomic>
#include <condition_variable>
#include <thread>

#include "base/guarded.h"
#include "base/mutex.h"
#include "identity/jwt.h"
#include "net/http.h"

namespace kslate {

/// Keeps an OpenID issuer's keys, which its own thread finds by discovery. A failed fetch leaves them as they were.
class IssuerKeys {
 public:
  /// How a refetch ended. kRecent means that no new fetch was made, and the last one succeeded.
  enum class Outcome { kFetched, kRecent, kFailed };
  using Done = std::function<void(Outcome)>;

  IssuerKeys(std::string url, std::string ca_file, Duration refresh);
  ~IssuerKeys();

  /// The issuer's keys; null until a fetch has succeeded.
  std::shared_ptr<const KeySet> keys() const { return keys_.get(); }

  /// Calls `done` after a fetch, which may be shared with other callers, or at once if there have been too many recent
  /// fetches. With `missed_before`, one permit is left for keys not looked for yet. Throws OVERLOADED if too many wait.
  void refetch(bool missed_before, Done done);

 private:
  using Instant = std::chrono::steady_clock::time_point;

  bool take_permit(int to_leave) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void serve();
  bool fetch();
  Json get(const std::string& url);

  std::string url_;
  std::string ca_file_;
  Duration refresh_;
  net::HttpSession session_;
  Guarded<std::shared_ptr<const KeySet>> keys_;

  Mutex mutex_;
  std::condition_variable wake_;
  std::vector<Done> for_next_fetch_ ABSL_GUARDED_BY(mutex_);
  std::vector<Done> for_this_fetch_ ABSL_GUARDED_BY(mutex_);
  bool fetching_ ABSL_GUARDED_BY(mutex_) = false;
  bool answered_ ABSL_GUARDED_BY(mutex_) = false;
  /// When every permit will be back.
  Instant rested_at_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> stopping_ = false;
  std::jthread thread_;
};

/// Whether the URL is HTTPS or on this machine. Keys that come over plain HTTP could be anybody's.
bool is_safe_for_keys(const std::string& url);

}  // namespace kslate
