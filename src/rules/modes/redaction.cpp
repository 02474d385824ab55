// A redaction: erases the payload of one earlier row, and leaves the row.

#include "base/text.h"
#include "rules/modes/action_rules.h"
#include "rules/transitions.h"

namespace kslate {
namespace {

class RedactRules final : public ActionRules {
  static int64_t seq_of(const Command& command) { return *command.as<action::Redact>().seq; }

  Traits traits(const Command& /*command*/) const override { return {.op = ops::kRedact, .erases = true}; }

  Check check_rights(const Proposal& proposal) const override {
    return proposal.access.can_redact() ? Check() : scope_denied(proposal.who, "redact");
  }

  Check check_form(const Proposal& /*proposal*/) const override { return {}; }

  Check check_evidence(const Proposal& proposal) const override { return check_gives_reason(proposal, "a redaction"); }

  Check check_exists(const Command& command, const Situation& situation) const override {
    const bool in_chain = seq_of(command) >= 1 && seq_of(command) <= situation.state.seq;
    if (in_chain && (command.epoch.empty() || command.epoch == situation.state.epoch)) return {};
    return Refusal(Code::kNotFound, "there is no such row; for an expired record, name its archive's epoch");
  }

  void describe(const Command& command, const Situation& /*situation*/, Row& row) const override {
    row.target = command.as<action::Redact>().seq;
  }

  Check check_target(const Command& /*command*/, const Situation& /*situation*/) const override { return {}; }

  void record(const Command& command, const Situation& situation, Row& row) const override {
    // With the target's field and role, the redaction is visible to whoever could see the target.
    const Row target = situation.row_at(seq_of(command));
    row.field = target.field;
    row.role = target.role;
    const Field* field = situation.definition.field(target.field);
    const FieldState& current = situation.state.field(target.field);
    if (field != nullptr && field->transitions && current.seq == target.seq)
      row.may_become = next_values(*field, current, situation.value_of(field->name));
  }
};

constexpr RedactRules kRedactRules;

}  // namespace

const ActionRules& rules_for(const action::Redact& /*redact*/) { return kRedactRules; }

}  // namespace kslate
