#include "engine/read/value_cache.h"

namespace kslate {
namespace {

constexpr size_t kCacheBytes = 32 << 20;

}  // namespace

ValuePtr ValueCache::find(const RecordState& state, const FieldState& field) const {
  const Lock lock(mutex_);
  const auto found = by_digest_.find(field.digest);
  if (found == by_digest_.end() || found->second->value->redaction_seq != state.redaction_seq) return nullptr;
  found->second->was_read = true;
  return found->second->value;
}

bool ValueCache::was_read(std::string_view digest) const {
  const Lock lock(mutex_);
  const auto found = by_digest_.find(digest);
  return found != by_digest_.end() && found->second->was_read;
}

void ValueCache::add(const ValuePtr& value) {
  const Lock lock(mutex_);
  insert({value, true});
}

void ValueCache::replace(std::string_view earlier_digest, const ValuePtr& value) {
  const Lock lock(mutex_);
  forget(earlier_digest);
  insert({value});
}

void ValueCache::clear() {
  const Lock lock(mutex_);
  by_digest_.clear();
  oldest_first_.clear();
  bytes_ = 0;
}

void ValueCache::insert(Entry entry) {
  const CheckedValue& value = *entry.value;
  if (value.bytes > kValueBytes) return;
  forget(value.digest);
  by_digest_.emplace(value.digest, oldest_first_.insert(oldest_first_.end(), std::move(entry)));
  for (bytes_ += value.bytes; bytes_ > kCacheBytes;) forget(oldest_first_.front().value->digest);
}

void ValueCache::forget(std::string_view digest) {
  const auto found = by_digest_.find(digest);
  if (found == by_digest_.end()) return;
  const auto entry = found->second;
  by_digest_.erase(found);
  bytes_ -= entry->value->bytes;
  oldest_first_.erase(entry);
}

}  // namespace kslate
