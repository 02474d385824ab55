#include "rules/past_write.h"

#include "rules/admit.h"
#include "rules/modes/action_rules.h"

namespace kslate {
namespace {

int64_t seconds_until(Timestamp deadline, const Row& row) {
  return std::chrono::round<std::chrono::seconds>(deadline - row.at).count();
}

action::Claim claim_behind(const Row& row, const RecordClass& definition) {
  action::Claim claim{
      .renew = row.op == ops::kRenew, .done = row.done || !row.unseen.empty(), .instance = row.instance};
  const Field* task = definition.field(row.field);
  if (row.op == ops::kRelease) {
    claim.lease_seconds = 0;
  } else if (row.lease_expires_at && task != nullptr && *row.lease_expires_at - row.at != task->lease) {
    claim.lease_seconds = std::max<int64_t>(1, seconds_until(*row.lease_expires_at, row));
  }
  return claim;
}

Action action_behind(const Row& row, const RecordClass& definition) {
  if (row.op == ops::kGrant) {
    // A refused grant's row says neither to whom nor for how long.
    return row.applied() ? action::Grant{row.to, seconds_until(*row.grant_expires_at, row)}
                         : action::Grant{row.author, 1};
  }
  if (row.op == ops::kCheckpoint) return action::Checkpoint{row.role, row.record_version};
  if (row.op == ops::kRedact) return action::Redact{row.target.value_or(0)};
  static const std::map<std::string_view, Action> plain{
      {ops::kPut, action::Put()},         {ops::kAppend, action::Append()},
      {ops::kSpend, action::Spend()},     {ops::kRevoke, action::Revoke()},
      {ops::kDecline, action::Decline()}, {ops::kRequest, action::RequestValue()},
      {ops::kCancel, action::Cancel()},   {ops::kForceRelease, action::ForceRelease()},
      {ops::kRetry, action::Retry()},     {ops::kDelete, action::Delete()}};
  const auto found = plain.find(row.op);
  return found != plain.end() ? found->second : Action(claim_behind(row, definition));
}

}  // namespace

std::optional<PastWrite> write_behind(const CheckedRow& checked, const RecordClass& definition) {
  const Row& row = checked.row;
  if (row.outcome == kAborted || row.author == kRestoreAuthor) return std::nullopt;
  PastWrite old{.who = {row.author, kStrengths.parse(row.identity_strength).value_or(Strength::kSharedSecret)}};
  Command& command = old.write.command;
  command = {.action = action_behind(row, definition),
             .record = row.record,
             .based_on = std::vector<Premise>(),
             .expected_version = row.expected_version,
             .basis = row.basis,
             .answers = row.answers};
  const Traits traits = traits_of(command);
  if (traits.names_field) command.field = row.field;
  for (const Premise& premise : row.based_on) {
    if (!premise.is_need()) (premise.inferred ? old.inferred : *command.based_on).push_back(premise);
  }
  if (checked.payload) old.write.payload = decode_payload(*checked.payload);
  const bool needs_value = traits.sets_value || command.is<action::Spend>() || command.is<action::RequestValue>() ||
                           command.is<action::Checkpoint>();
  old.is_whole = checked.payload && (!needs_value || old.write.payload.value);
  return old;
}

Check check_rights_alone(const RecordClass& definition, const PastWrite& old) {
  const Command& command = old.write.command;
  const Traits traits = traits_of(command);
  const Access access(definition, old.who);
  if (definition.tombstone && !traits.erases) return Refusal(Code::kClassGone, "the class would leave the policy");
  if (access.roles().empty()) return no_role_in(definition, old.who);
  const Field* field = traits.names_field ? &known_field(definition, command.field) : nullptr;
  const Proposal proposal{definition, old.who, access, command, old.write.payload, field};
  if (auto refusal = rules_of(command).check_rights(proposal)) return refusal;
  return rules_of(command).check_credential(proposal);
}

}  // namespace kslate
