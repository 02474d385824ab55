#include "engine/read/value_cache.h"

namespace kslate {
namespace {

constexpr size_t kCacheBytes = 32 << 20;
constexpr size_t kValueBytes = 64 << 10;

}  // namespace

ValuePtr ValueCache::find(const RecordState& state, const FieldState& field) const {
  const Lock lock(mutex_);
  const auto found = by_digest_.find(field.digest);
  return found != by_digest_.end() && found->second->redaction_seq == state.redaction_seq ? found->second : nullptr;
}

void ValueCache::add(const ValuePtr& value) {
  if (value->bytes > kValueBytes) return;
  const Lock lock(mutex_);
  by_digest_.erase(value->digest);
  by_digest_.emplace(value->digest, value);
  oldest_first_.push_back(value);
  for (bytes_ += value->bytes; bytes_ > kCacheBytes; oldest_first_.pop_front()) forget(oldest_first_.front());
}

void ValueCache::clear() {
  const Lock lock(mutex_);
  by_digest_.clear();
  oldest_first_.clear();
  bytes_ = 0;
}

void ValueCache::forget(const ValuePtr& value) {
  bytes_ -= value->bytes;
  const auto found = by_digest_.find(value->digest);
  if (found != by_digest_.end() && found->second == value) by_digest_.erase(found);
}

}  // namespace kslate
