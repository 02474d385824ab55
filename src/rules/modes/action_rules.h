#pragma once

#include "api/command.h"
#include "rules/access.h"
#include "rules/situation.h"

// The rules that differ between actions. admit.cpp and decide.cpp hold the order of the steps and all shared checks.
namespace kslate {

/// How the shared steps treat a command.
struct Traits {
  /// The `op` of its row.
  std::string_view op;
  bool names_field = false;
  /// The action gives the named field a new version, or renews its lease.
  bool writes_field = false;
  /// The action gives the field a value that the author supplies.
  bool sets_value = false;
  /// The field's demand for evidence applies.
  bool must_give_evidence = false;
  /// The field's demands for premises, a fence and a basis apply.
  bool must_give_premises = false;
  /// What the author was shown becomes the write's premises. Stale reads never block an action without this trait, such
  /// as a revocation or a checkpoint.
  bool infers_premises = false;
  bool finishes_task = false;
  /// The action erases stored text. It therefore also works on archives, removed classes and ids that no longer fit the
  /// class's pattern, and is answered only once the store's files are scrubbed.
  bool erases = false;
};

/// A write and its class: all that the steps before a record is loaded can see.
struct Proposal {
  const RecordClass& definition;
  const Principal& who;
  const Access& access;
  const Command& command;
  const Payload& payload;
  /// Null if the action names no field.
  const Field* field = nullptr;
};

/// The rules of one action. The methods are in the order in which they run. Each file in this folder covers one mode.
class ActionRules {
 public:
  virtual Traits traits(const Command& command) const = 0;

  /// SCOPE_DENIED unless the caller's roles allow the action.
  virtual Check check_rights(const Proposal& proposal) const = 0;
  /// WEAK_IDENTITY unless the caller's credential is strong enough.
  virtual Check check_credential(const Proposal& proposal) const;
  /// MALFORMED unless the action and its payload fit the class.
  virtual Check check_form(const Proposal& proposal) const = 0;
  virtual Check check_evidence(const Proposal& proposal) const;

  /// NOT_FOUND if the action's target is missing. That refusal leaves no row.
  virtual Check check_exists(const Command& /*command*/, const Situation& /*situation*/) const { return {}; }
  /// Sets the members that the row has whatever its outcome.
  virtual void describe(const Command& /*command*/, const Situation& /*situation*/, Row& /*row*/) const {}
  /// Checks the rights that can be judged only once a row of the record is loaded.
  virtual Check check_rights_in_record(const Command& /*command*/, const Situation& /*situation*/) const { return {}; }
  /// Refuses an action whose target is used up, such as a spent grant. This outranks staleness.
  virtual Check check_unused(const Command& /*command*/, const Situation& /*situation*/) const { return {}; }
  /// Refuses unless the state of the action's target allows the action.
  virtual Check check_target(const Command& command, const Situation& situation) const = 0;
  /// Adds the premises that the action inherits from an earlier row.
  virtual void inherit_premises(const Command& /*command*/, const Situation& /*situation*/, Row& /*row*/) const {}
  /// The checks that come after the checks of premises and basis.
  virtual Check check_last(const Command& /*command*/, const Situation& /*situation*/, Row& /*row*/) const {
    return {};
  }

  /// Writes all that an allowed action decides into its row, since replay has neither the class nor a clock.
  virtual void record(const Command& command, const Situation& situation, Row& row) const = 0;
  /// The current version of the action's target, which a refusal for staleness reports.
  virtual int64_t current_version(const Command& command, const Situation& situation) const;

 protected:
  ~ActionRules() = default;
};

const ActionRules& rules_for(const action::Put& put);
const ActionRules& rules_for(const action::Append& append);
const ActionRules& rules_for(const action::Claim& claim);
const ActionRules& rules_for(const action::Grant& grant);
const ActionRules& rules_for(const action::Spend& spend);
const ActionRules& rules_for(const action::Revoke& revoke);
const ActionRules& rules_for(const action::RequestValue& request);
const ActionRules& rules_for(const action::Decline& decline);
const ActionRules& rules_for(const action::Checkpoint& checkpoint);
const ActionRules& rules_for(const action::Redact& redact);
const ActionRules& rules_for(const action::Cancel& cancel);
const ActionRules& rules_for(const action::Retry& retry);
const ActionRules& rules_for(const action::ForceRelease& release);
const ActionRules& rules_for(const action::Delete& deletion);

/// The rules of the command's action. Fails to compile if any action lacks a `rules_for`.
const ActionRules& rules_of(const Command& command);
inline Traits traits_of(const Command& command) { return rules_of(command).traits(command); }

// Checks that several actions share.

/// The traits of a write that gives a field a value of its author's own.
Traits traits_of_own_value(std::string_view op);
Check check_may_write(const Proposal& proposal);
/// EVIDENCE_REQUIRED unless the write says why it is made. `what` names the action.
Check check_gives_reason(const Proposal& proposal, std::string_view what);
/// MALFORMED, naming the operation that fits the field's mode.
Refusal wrong_mode(const Field& field);
/// Refuses a value that lacks the field's type, or does not fit its enum or schema.
Check check_value(const Field& field, const Json& value);
/// Refuses an `expected_version`, for the modes whose writes never conflict.
Check check_expects_nothing(const Proposal& proposal);
/// STALE unless the field is at the `expected_version`, if there is one.
Check check_expected_version(const Command& command, const Situation& situation);

}  // namespace kslate
