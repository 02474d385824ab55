// A deletion: ends a chain, and erases the payloads of all its earlier rows.

#include "rules/modes/action_rules.h"

namespace kslate {
namespace {

class DeleteRules final : public ActionRules {
  Traits traits(const Command& /*command*/) const override { return {.op = ops::kDelete, .erases = true}; }

  Check check_rights(const Proposal& proposal) const override {
    return proposal.access.can_delete() ? Check() : scope_denied(proposal.who, "delete a record");
  }

  Check check_form(const Proposal& /*proposal*/) const override { return {}; }

  Check check_evidence(const Proposal& proposal) const override { return check_gives_reason(proposal, "a deletion"); }

  Check check_exists(const Command& /*command*/, const Situation& situation) const override {
    if (situation.state.seq > 0) return {};
    return Refusal(Code::kNotFound, "the store holds nothing of this record that is not deleted already");
  }

  Check check_target(const Command& /*command*/, const Situation& /*situation*/) const override { return {}; }

  void record(const Command& /*command*/, const Situation& /*situation*/, Row& /*row*/) const override {}
};

constexpr DeleteRules kDeleteRules;

}  // namespace

const ActionRules& rules_for(const action::Delete& /*deletion*/) { return kDeleteRules; }

}  // namespace kslate
