#pragma once

#include "api/command.h"
#include "rules/access.h"
#include "rules/situation.h"

// What differs between actions. admit.cpp and decide.cpp hold the order of the steps and all that actions share.
namespace kslate {

/// How the shared steps treat a command.
struct Traits {
  /// The `op` of its row.
  std::string_view op;
  bool names_field = false;
  /// It gives that field a new version, or renews its lease.
  bool writes_field = false;
  /// It gives the field a value of the author's own.
  bool sets_value = false;
  /// The field's demand for evidence applies.
  bool must_give_evidence = false;
  /// The field's demands for premises, a fence and a basis apply.
  bool must_give_premises = false;
  /// What its author was shown becomes its premises. Stopping something, or saving context, never waits for that.
  bool infers_premises = false;
  bool finishes_task = false;
  /// It erases stored text. So it reaches archives, removed classes and ids that no longer fit the class's pattern, and
  /// is answered only once the store's files are scrubbed.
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

/// The methods are in the order in which a write meets them. Each file in this folder has the rules of one mode.
class ActionRules {
 public:
  virtual Traits traits(const Command& command) const = 0;

  /// SCOPE_DENIED unless the caller's roles allow the action.
  virtual Check check_rights(const Proposal& proposal) const = 0;
  /// WEAK_IDENTITY.
  virtual Check check_credential(const Proposal& proposal) const;
  /// MALFORMED unless the action and its payload fit the class.
  virtual Check check_form(const Proposal& proposal) const = 0;
  virtual Check check_evidence(const Proposal& proposal) const;

  /// NOT_FOUND if what it acts on is missing. That refusal leaves no row.
  virtual Check check_exists(const Command& /*command*/, const Situation& /*situation*/) const { return {}; }
  /// Adds to the row what it says whatever its outcome.
  virtual void describe(const Command& /*command*/, const Situation& /*situation*/, Row& /*row*/) const {}
  /// The rights that take a row of the record to tell.
  virtual Check check_rights_in_record(const Command& /*command*/, const Situation& /*situation*/) const { return {}; }
  /// Refuses an action on something that is used up. That outranks its being stale.
  virtual Check check_unused(const Command& /*command*/, const Situation& /*situation*/) const { return {}; }
  /// Whether what it acts on is in a state that allows it.
  virtual Check check_target(const Command& command, const Situation& situation) const = 0;
  /// Adds the premises that it takes over from an earlier row.
  virtual void inherit_premises(const Command& /*command*/, const Situation& /*situation*/, Row& /*row*/) const {}
  /// The checks that come after those of its premises and basis.
  virtual Check check_last(const Command& /*command*/, const Situation& /*situation*/, Row& /*row*/) const {
    return {};
  }

  /// Writes all that an allowed action decides into its row, since replay has neither the class nor a clock.
  virtual void record(const Command& command, const Situation& situation, Row& row) const = 0;
  /// The version of what it writes, which a refusal for staleness reports.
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

/// It does not compile while an action has no rules.
const ActionRules& rules_of(const Command& command);
inline Traits traits_of(const Command& command) { return rules_of(command).traits(command); }

// Checks that several actions share.

/// The traits of a write that gives a field a value of its author's own.
Traits traits_of_own_value(std::string_view op);
Check check_may_write(const Proposal& proposal);
/// MALFORMED, naming the operation that fits the field's mode.
Refusal wrong_mode(const Field& field);
/// Whether the value has the field's type, and fits its enum and schema.
Check check_value(const Field& field, const Json& value);
/// For a mode whose writes never conflict.
Check check_expects_nothing(const Proposal& proposal);
/// STALE unless the field is at the `expected_version`, if there is one.
Check check_expected_version(const Command& command, const Situation& situation);

}  // namespace kslate
