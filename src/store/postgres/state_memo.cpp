#include "store/postgres/state_memo.h"

#include <algorithm>

namespace kslate::postgres {
namespace {

/// Limit on the cached texts. The parsed states take about twice as much again.
constexpr size_t kTextBytes = 16 << 20;

}  // namespace

std::string StateMemo::encode(const StatePtr& state) {
  std::string text = encode_state(*state);
  const Lock lock(mutex_);
  if (bytes_ > kTextBytes) {
    by_record_.clear();
    bytes_ = 0;
  }
  auto& entry = by_record_[state->record];
  bytes_ += text.size() - entry.first.size();
  entry = {text, state};
  return text;
}

bool StateMemo::has_all(const std::set<std::string>& records) const {
  const Lock lock(mutex_);
  return std::ranges::all_of(records, [this](const std::string& record) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return by_record_.contains(record);
  });
}

StatePtr StateMemo::decode(const std::string& record, std::string_view epoch, std::string_view text) const {
  {
    const Lock lock(mutex_);
    const auto found = by_record_.find(record);
    if (found != by_record_.end() && found->second.first == text && found->second.second->epoch == epoch)
      return found->second.second;
  }
  return std::make_shared<RecordState>(decode_state(record, epoch, text));
}

}  // namespace kslate::postgres
