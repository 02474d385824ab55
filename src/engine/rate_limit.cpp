#include "engine/rate_limit.h"

namespace kslate {
namespace {

constexpr size_t kIdentities = 16384;

}  // namespace

RateLimit::RateLimit(size_t count, Clock::duration period)
    : period_(period), interval_(count == 0 ? Clock::duration::zero() : period / static_cast<int64_t>(count)) {}

bool RateLimit::take(const std::string& identity, size_t amount, Clock::time_point now) {
  if (interval_ == Clock::duration::zero()) return true;
  const Lock lock(mutex_);
  if (full_at_.size() >= kIdentities) {
    // Full buckets are forgotten first, and the emptiest last.
    for (auto owed = Clock::duration::zero(); full_at_.size() > kIdentities / 2; owed = 2 * owed + interval_) {
      std::erase_if(full_at_, [&](const auto& bucket) { return bucket.second <= now + owed; });
    }
  }
  Clock::time_point& full_at = full_at_[identity];
  full_at = std::max(full_at, now);
  if (full_at + interval_ > now + period_) return false;
  full_at += interval_ * static_cast<int64_t>(amount);
  return true;
}

}  // namespace kslate
