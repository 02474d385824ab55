// What an operator may do to a task, whoever holds it: cancel it, retry it, or end the claim on it.

#include <fmt/format.h>

#include "rules/modes/action_rules.h"

namespace kslate {
namespace {

Refusal nothing_to_do(const Command& command, std::string_view why) {
  return {Code::kIllegalTransition, fmt::format("{} {}", command.field, why)};
}

/// What the three share: each needs a reason, and leaves the task with no holder.
class ControlRules : public ActionRules {
 protected:
  ~ControlRules() = default;

  static Traits traits_of_op(std::string_view op) { return {.op = op, .names_field = true, .writes_field = true}; }

  virtual Check check_state(const Command& command, const FieldState& task, Timestamp now) const = 0;

  Check check_rights(const Proposal& proposal) const override {
    if (proposal.access.can_control(proposal.command.field)) return {};
    return scope_denied(proposal.who, "cancel, retry or force-release " + proposal.command.field);
  }

  Check check_form(const Proposal& proposal) const override {
    return proposal.field->mode == Mode::kTask ? Check() : wrong_mode(*proposal.field);
  }

  Check check_evidence(const Proposal& proposal) const override {
    return check_gives_reason(proposal, traits(proposal.command).op);
  }

  Check check_exists(const Command& /*command*/, const Situation& situation) const override {
    return situation.state.exists() ? Check() : Refusal(Code::kNotFound, "there is no such record");
  }

  Check check_target(const Command& command, const Situation& situation) const override {
    if (auto refusal = check_expected_version(command, situation)) return refusal;
    return check_state(command, situation.state.field(command.field), situation.time.now);
  }

  void record(const Command& command, const Situation& situation, Row& row) const override {
    const FieldState& task = situation.state.field(command.field);
    row.holder.emplace(std::nullopt);
    row.took_over_from = task.holder;
    // A claim that is cut short has not failed.
    row.attempts = std::max<int64_t>(0, task.attempts - (task.lease_is_live(situation.time.now) ? 1 : 0));
  }
};

class CancelRules final : public ControlRules {
  Traits traits(const Command& /*command*/) const override { return traits_of_op(ops::kCancel); }

  Check check_state(const Command& command, const FieldState& task, Timestamp /*now*/) const override {
    if (task.done) return nothing_to_do(command, "is done, so there is nothing to cancel");
    return task.cancelled ? nothing_to_do(command, "is cancelled already") : Check();
  }
};

class RetryRules final : public ControlRules {
  Traits traits(const Command& /*command*/) const override { return traits_of_op(ops::kRetry); }

  Check check_state(const Command& command, const FieldState& task, Timestamp now) const override {
    if (!task.lease_is_live(now)) return {};
    return Refusal(Code::kHeld, fmt::format("{} holds {}; force its release first", task.holder, command.field),
                   Json::object({{"owner", task.holder}}));
  }

  void record(const Command& command, const Situation& situation, Row& row) const override {
    ControlRules::record(command, situation, row);
    row.attempts = 0;
  }
};

class ForceReleaseRules final : public ControlRules {
  Traits traits(const Command& /*command*/) const override { return traits_of_op(ops::kForceRelease); }

  /// A stop ends claims in this way.
  Check check_rights(const Proposal& proposal) const override {
    return proposal.access.can_stop() ? Check() : ControlRules::check_rights(proposal);
  }

  Check check_state(const Command& command, const FieldState& task, Timestamp /*now*/) const override {
    return task.holder.empty() ? nothing_to_do(command, "has no holder") : Check();
  }
};

constexpr CancelRules kCancelRules;
constexpr RetryRules kRetryRules;
constexpr ForceReleaseRules kForceReleaseRules;

}  // namespace

const ActionRules& rules_for(const action::Cancel& /*cancel*/) { return kCancelRules; }
const ActionRules& rules_for(const action::Retry& /*retry*/) { return kRetryRules; }
const ActionRules& rules_for(const action::ForceRelease& /*release*/) { return kForceReleaseRules; }

}  // namespace kslate
