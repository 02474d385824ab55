#include "gateway/byte_budget.h"

namespace kslate {
namespace {

constexpr size_t kUncountedBytes = 16 << 10;
constexpr size_t kBytesPerIdentity = 128 << 20;
constexpr size_t kTotalBytes = 256 << 20;
/// Part of the budget is reserved for identities that hold few bytes, so that a few heavy users cannot shut them out.
constexpr size_t kReserveBytes = 128 << 20;
constexpr size_t kLittleBytes = 8 << 20;

}  // namespace

ByteBudget::Share::Share(ByteBudget& budget, std::string_view identity, size_t bytes)
    : budget_(budget), bytes_(bytes <= kUncountedBytes ? 0 : bytes) {
  if (bytes_ == 0) return;
  identity_ = identity;
  const Lock lock(budget_.mutex_);
  const size_t own = budget_.by_identity_[identity_] += bytes_;
  const size_t total = budget_.total_ += bytes_;
  fits_ = own <= kBytesPerIdentity && total <= kTotalBytes + (own <= kLittleBytes ? kReserveBytes : 0);
}

ByteBudget::Share::~Share() {
  if (bytes_ == 0) return;
  const Lock lock(budget_.mutex_);
  budget_.total_ -= bytes_;
  const auto own = budget_.by_identity_.find(identity_);
  own->second -= bytes_;
  if (own->second == 0) budget_.by_identity_.erase(own);
}

}  // namespace kslate
