// The mode `append`: a list, to which writers add without conflict.

#include "rules/modes/action_rules.h"

namespace kslate {
namespace {

class AppendRules final : public ActionRules {
  Traits traits(const Command& /*command*/) const override { return traits_of_own_value(ops::kAppend); }

  Check check_rights(const Proposal& proposal) const override { return check_may_write(proposal); }

  Check check_form(const Proposal& proposal) const override {
    if (proposal.field->mode != Mode::kAppend) return wrong_mode(*proposal.field);
    if (auto refusal = check_expects_nothing(proposal)) return refusal;
    return check_value(*proposal.field, *proposal.payload.value);
  }

  Check check_target(const Command& /*command*/, const Situation& /*situation*/) const override { return {}; }

  void record(const Command& /*command*/, const Situation& /*situation*/, Row& /*row*/) const override {}
};

constexpr AppendRules kAppendRules;

}  // namespace

const ActionRules& rules_for(const action::Append& /*append*/) { return kAppendRules; }

}  // namespace kslate
