#include "rules/premises.h"

#include <fmt/format.h>

#include "rules/references.h"

namespace kslate {
namespace {

Check check_depends_on(const Field& field, const std::vector<Premise>& premises) {
  std::vector<std::string> missing = field.depends_on;
  for (const Premise& premise : premises) {
    if (premise.record.empty() && !premise.is_fence()) std::erase(missing, premise.field);
  }
  if (missing.empty()) return {};
  return Refusal(Code::kPremiseRequired,
                 fmt::format("a grant of {} needs a premise on {}: put the versions that you read in based_on",
                             field.name, fmt::join(missing, ", ")),
                 Json::object({{"missing", to_json(missing)}}));
}

std::string advice_on(const Moved& moved, const Row& row) {
  const std::string name = premise_name(moved.record, moved.field);
  if (moved.kind == kFence) return fmt::format("the fence on {} does not hold; claim the task again", name);
  return fmt::format("{} has moved since version {}; {}", name, moved.declared_version,
                     row.op == ops::kSpend ? "if the grant rested on that, it has lapsed, so ask for a new grant"
                                           : "read it and decide again");
}

}  // namespace

std::optional<Moved> moved_premise(const Premise& premise, const RecordState& state, std::string_view author) {
  const FieldState& field = state.field(premise.field);
  const bool holds = field.version == premise.version && (premise.epoch.empty() || premise.epoch == state.epoch) &&
                     (!premise.is_fence() || field.holder == author) && (!premise.is_need() || field.done);
  if (holds) return std::nullopt;
  return Moved{premise.field, premise.kind, premise.version, field.version, field.author, field.at, premise.record};
}

Check check_required_premises(const Command& command, const Situation& situation, const Grounds& grounds,
                              const std::vector<Premise>& premises) {
  const Field& field = *situation.definition.field(command.field);
  if (field.needs_premises && !grounds.has_fresh_premise) {
    return Refusal(
        Code::kPremiseRequired,
        fmt::format("{} needs a premise: list what you read in based_on, or read in a scope first", field.name));
  }
  const auto is_its_fence = [&](const Premise& premise) { return premise.is_fence() && premise.is_on(field.fence); };
  if (!field.fence.empty() && std::ranges::none_of(premises, is_its_fence)) {
    return Refusal(
        Code::kPremiseRequired,
        fmt::format("{} needs a fence: claim {} and add the receipt's version to based_on with kind \"fence\"",
                    field.name, field.fence));
  }
  if (auto refusal = check_depends_on(field, premises)) return refusal;
  return field.needs_basis ? check_basis_covers(command, situation) : Check();
}

Check check_premises(const Situation& situation, Row& row) {
  for (Premise& premise : row.based_on) {
    const RecordState& state = situation.premised(premise.record.empty() ? row.record : premise.record);
    if (auto moved = moved_premise(premise, state, row.author)) row.moved.push_back(std::move(*moved));
    if (!premise.record.empty() && premise.epoch.empty() && state.exists()) premise.epoch = state.epoch;
  }
  if (row.moved.empty()) return {};
  return Refusal(Code::kStalePremise, advice_on(row.moved.front(), row), Json::object({{"moved", to_json(row.moved)}}));
}

}  // namespace kslate
