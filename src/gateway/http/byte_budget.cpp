#include "gateway/http/byte_budget.h"

namespace kslate::http {
namespace {

constexpr size_t kUncountedBytes = 16 << 10;
constexpr size_t kBytesPerIdentity = 128 << 20;
constexpr size_t kTotalBytes = 256 << 20;
/// How far the shares that are refused at once may take an identity past its part without shutting it out.
constexpr size_t kOverdraftBytes = 32 << 20;

}  // namespace

ByteBudget::Share::Share(ByteBudget& budget, std::string_view identity, size_t bytes)
    : budget_(budget), bytes_(bytes <= kUncountedBytes ? 0 : bytes) {
  if (bytes_ == 0) return;
  identity_ = identity;
  const std::lock_guard lock(budget_.mutex_);
  const size_t own = budget_.by_identity_[identity_] += bytes_;
  const size_t total = budget_.total_ += bytes_;
  fits_ = own <= kBytesPerIdentity && total <= kTotalBytes;
}

ByteBudget::Share::~Share() {
  if (bytes_ == 0) return;
  const std::lock_guard lock(budget_.mutex_);
  budget_.total_ -= bytes_;
  const auto own = budget_.by_identity_.find(identity_);
  own->second -= bytes_;
  if (own->second == 0) budget_.by_identity_.erase(own);
}

bool ByteBudget::is_overdrawn(std::string_view identity) const {
  if (total_ <= kBytesPerIdentity + kOverdraftBytes) return false;
  const std::lock_guard lock(mutex_);
  const auto own = by_identity_.find(identity);
  return own != by_identity_.end() && own->second > kBytesPerIdentity + kOverdraftBytes;
}

}  // namespace kslate::http
