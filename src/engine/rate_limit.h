#pragma once

#include <chrono>
#include <string>
#include <unordered_map>

#include "base/mutex.h"

namespace kslate {

/// Rate limits for each identity on one gateway. 0 is no limit.
struct Rates {
  size_t calls_per_second = 0;
  /// Limit on the rows that an identity's SCOPE_DENIED and WEAK_IDENTITY writes leave.
  size_t denials_per_minute = 0;
  /// Limit on the space that an identity's labelled reads add to the store.
  size_t read_mebibytes_per_day = 0;
};

/// A token bucket for each identity, which holds `count` and refills over `period`. Any thread may call it.
class RateLimit {
 public:
  using Clock = std::chrono::steady_clock;

  /// A `count` of 0 allows everything.
  RateLimit(size_t count, Clock::duration period);

  /// Takes `amount` tokens, going into debt if need be. Returns false, with nothing taken, if the bucket is empty.
  bool take(const std::string& identity, size_t amount = 1, Clock::time_point now = Clock::now());
  bool is_used_up(const std::string& identity) { return !take(identity, 0); }

 private:
  Clock::duration period_;
  /// How long one token takes to come back.
  Clock::duration interval_;
  Mutex mutex_;
  /// When each bucket will be full again.
  std::unordered_map<std::string, Clock::time_point> full_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kslate
