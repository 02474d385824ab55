#include "model/state.h"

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

}  // namespace

const FieldState& RecordState::field(std::string_view name) const {
  static const FieldState unwritten;
  const auto found = fields.find(name);
  return found == fields.end() ? unwritten : found->second;
}

std::string encode_state(const RecordState& state) { return compact(to_json(state)); }

RecordState decode_state(std::string_view record, std::string_view epoch, std::string_view text) {
  RecordState damaged{.record = std::string(record), .epoch = std::string(epoch), .damaged_seq = 0};
  try {
    auto state = from_json<RecordState>(parse_json(text));
    return state.record == record && state.epoch == epoch && is_possible(state) ? state : damaged;
  } catch (const JsonError&) {
    return damaged;
  }
}

}  // namespace kslate
