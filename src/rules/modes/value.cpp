// The modes `versioned` and `soft`: a field with one value, which a put replaces.

#include <fmt/format.h>

#include "rules/modes/action_rules.h"
#include "rules/queue.h"
#include "rules/transitions.h"

namespace kslate {
namespace {

class PutRules final : public ActionRules {
  Traits traits(const Command& /*command*/) const override { return traits_of_own_value(ops::kPut); }

  Check check_rights(const Proposal& proposal) const override { return check_may_write(proposal); }

  Check check_form(const Proposal& proposal) const override {
    const Field& field = *proposal.field;
    if (!field.holds_one_value()) return wrong_mode(field);
    if (field.mode == Mode::kSoft) {
      if (auto refusal = check_expects_nothing(proposal)) return refusal;
    } else if (!proposal.command.expected_version) {
      return unfit(
          "version_missing",
          fmt::format("{} is versioned; send the expected_version that you read, or 0 if it is unwritten", field.name));
    }
    if (auto refusal = check_value(field, *proposal.payload.value)) return refusal;
    return check_order_value(proposal.definition, field.name, *proposal.payload.value);
  }

  Check check_target(const Command& command, const Situation& situation) const override {
    return check_expected_version(command, situation);
  }

  Check check_last(const Command& command, const Situation& situation, Row& /*row*/) const override {
    const Field& field = *situation.definition.field(command.field);
    if (!field.transitions && field.initial.empty()) return {};
    return check_transition(
        field, next_values(field, situation.state.field(field.name), situation.value_of(field.name)),
        situation.written_value(), Access(situation.definition, situation.who).can_read(field.name));
  }

  void record(const Command& /*command*/, const Situation& /*situation*/, Row& /*row*/) const override {}
};

constexpr PutRules kPutRules;

}  // namespace

const ActionRules& rules_for(const action::Put& /*put*/) { return kPutRules; }

}  // namespace kslate
