#include "rules/late_write.h"

namespace kslate {
namespace {

bool names_earlier_version(const Command& command, const Situation& situation) {
  const RecordState& state = situation.state;
  const int64_t first_version = state.exists() ? version_after(state.skips, 1) : situation.version_floor + 1;
  const auto is_earlier = [&](int64_t version, const std::string& epoch = {}) {
    return epoch.empty() ? version > 0 && version < first_version : epoch != state.epoch;
  };
  const auto rests_on_it = [&](const Premise& premise) {
    return premise.record.empty() && is_earlier(premise.version, premise.epoch);
  };
  const auto saw_it = [&](const Handle& seen) {
    return seen.record == state.record && is_earlier(seen.record_version);
  };
  const auto read_it = [&](const auto& read) { return is_earlier(read.second.version, read.second.epoch); };
  const LabelledRead* label = situation.label.here;
  return is_earlier(command.expected_version.value_or(0), command.epoch) ||
         (command.is<action::Checkpoint>() &&
          is_earlier(command.as<action::Checkpoint>().record_version.value_or(0))) ||
         std::ranges::any_of(command.premises(), rests_on_it) || std::ranges::any_of(command.seen, saw_it) ||
         (label != nullptr && std::ranges::any_of(label->fields, read_it));
}

/// A digest does not tell its life, so one that is not known to be from the present life counts.
bool names_unknown_digest(const Command& command, const Situation& situation) {
  const RecordState& state = situation.state;
  const auto is_outdated = [&](const Citation& seen) {
    return seen.record == state.record && seen.digest != state.digest;
  };
  const auto is_missing = [&](const Citation& cited) {
    return cited.record == state.record && cited.store.empty() && situation.cited(cited) == nullptr;
  };
  return std::ranges::any_of(command.basis, is_outdated) || std::ranges::any_of(command.cites, is_missing);
}

}  // namespace

bool is_for_ended_life(const Command& command, const Situation& situation, bool had_earlier_life) {
  return names_earlier_version(command, situation) || (had_earlier_life && names_unknown_digest(command, situation));
}

}  // namespace kslate
