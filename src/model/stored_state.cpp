#include "model/stored_state.h"

#include <algorithm>

namespace kslate {
namespace {

/// Whether rows could have added up to the state. The invariants on a chain's next row rely on this.
bool is_possible(const RecordState& state) {
  const auto is_version = [](int64_t number) { return number >= 0 && number < kVersionLimit; };
  return state.seq >= 1 && is_version(state.seq) && !state.head.empty() && is_version(state.record_version) &&
         state.head_at < Timestamp(Duration(kVersionLimit)) &&
         std::ranges::all_of(state.skips, is_version, &Skip::next) &&
         std::ranges::all_of(state.fields, is_version, [](const auto& field) { return field.second.version; });
}

RecordState unreadable_state(std::string_view record, std::string_view epoch) {
  return {.record = std::string(record), .epoch = std::string(epoch), .damaged_seq = 0};
}

}  // namespace

RecordState checked_state(std::string_view record, std::string_view epoch,
                          const std::function<RecordState()>& decode) try {
  RecordState state = decode();
  if (state.record != record || state.epoch != epoch || !is_possible(state)) return unreadable_state(record, epoch);
  return state;
} catch (const JsonError&) {
  return unreadable_state(record, epoch);
}

}  // namespace kslate
