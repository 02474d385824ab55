// The mode `authority`: a grant of one action to one identity or role, which is spent once or revoked.

#include <fmt/format.h>

#include "model/limits.h"
#include "rules/modes/action_rules.h"
#include "rules/references.h"

namespace kslate {
namespace {

Refusal invalid(std::string_view reason, std::string message) {
  return {Code::kAuthorityInvalid, std::move(message), Json::object({{"reason", reason}})};
}

/// The role that a grant's `to` names; nothing if it names an identity.
std::optional<std::string> role_in(const std::string& to) {
  constexpr std::string_view kPrefix = "role:";
  return to.starts_with(kPrefix) ? std::optional(to.substr(kPrefix.size())) : std::nullopt;
}

Check check_grantee(const Proposal& proposal) {
  const auto name = role_in(*proposal.command.as<action::Grant>().to);
  if (!name) return {};
  const Role* role = proposal.definition.role(*name);
  const auto covers = [&](const std::string& field) { return field == "*" || field == proposal.field->name; };
  if (role != nullptr && std::ranges::any_of(role->spend, covers)) return {};
  return unfit("grantee", fmt::format("the class has no role '{}' that may spend {}", *name, proposal.field->name));
}

Check check_mode_and_version(const Proposal& proposal) {
  const Field& field = *proposal.field;
  if (field.mode != Mode::kAuthority) return wrong_mode(field);
  if (proposal.command.expected_version) return {};
  return unfit("version_missing",
               fmt::format("send the expected_version of {} that you read, or 0 if it is unwritten", field.name));
}

class GrantRules final : public ActionRules {
  Traits traits(const Command& /*command*/) const override { return traits_of_own_value(ops::kGrant); }

  Check check_rights(const Proposal& proposal) const override { return check_may_write(proposal); }

  Check check_form(const Proposal& proposal) const override {
    if (auto refusal = check_mode_and_version(proposal)) return refusal;
    if (auto refusal = check_grantee(proposal)) return refusal;
    const int64_t seconds = *proposal.command.as<action::Grant>().expires_seconds;
    if (seconds < 1 || seconds > limits::kGrantSeconds)
      return unfit("duration", fmt::format("expires_seconds must be from 1 to {}", limits::kGrantSeconds));
    return check_value(*proposal.field, *proposal.payload.value);
  }

  Check check_target(const Command& command, const Situation& situation) const override {
    return check_expected_version(command, situation);
  }

  void record(const Command& command, const Situation& situation, Row& row) const override {
    const auto& grant = command.as<action::Grant>();
    row.to = *grant.to;
    row.grant_expires_at = situation.time.wall() + std::chrono::seconds(*grant.expires_seconds);
  }
};

/// What spending and revoking share: both end a grant that is still open.
class EndingRules : public ActionRules {
 protected:
  ~EndingRules() = default;

  Check check_unused(const Command& command, const Situation& situation) const override {
    const FieldState& grant = situation.state.field(command.field);
    if (grant.authority != authority_states::kSpent) return {};
    return Refusal(Code::kAlreadySpent,
                   fmt::format("{} has spent this authority; another action needs a new grant", grant.author),
                   Json::object({{"author", grant.author}, {"at", to_json(grant.at)}, {"digest", grant.digest}}));
  }

  Check check_target(const Command& command, const Situation& situation) const override {
    if (auto refusal = check_expected_version(command, situation)) return refusal;
    const FieldState& grant = situation.state.field(command.field);
    if (grant.version == 0) return invalid("none", fmt::format("{} holds no grant; ask for one", command.field));
    if (grant.authority == authority_states::kRevoked) return invalid("revoked", "the grant has been revoked");
    return {};
  }

  void record(const Command& command, const Situation& situation, Row& row) const override {
    const FieldState& grant = situation.state.field(command.field);
    row.to = grant.to;
    row.grant_expires_at = situation.time.on_wall(grant.grant_expires_at);
  }
};

class SpendRules final : public EndingRules {
  static Row grant_of(const Command& command, const Situation& situation) {
    return situation.row_at(situation.state.field(command.field).seq);
  }

  /// The field's demands for evidence and premises were met by the grant.
  Traits traits(const Command& /*command*/) const override {
    return {.op = ops::kSpend, .names_field = true, .writes_field = true, .infers_premises = true};
  }

  Check check_rights(const Proposal& proposal) const override {
    if (proposal.access.can_spend(proposal.command.field)) return {};
    return scope_denied(proposal.who, "spend " + proposal.command.field);
  }

  /// The value is not checked against the field here, since it need only equal the grant's.
  Check check_form(const Proposal& proposal) const override {
    return proposal.field->mode == Mode::kAuthority ? Check() : wrong_mode(*proposal.field);
  }

  Check check_target(const Command& command, const Situation& situation) const override {
    if (auto refusal = EndingRules::check_target(command, situation)) return refusal;
    const FieldState& grant = situation.state.field(command.field);
    const auto role = role_in(grant.to);
    if (role && !Access(situation.definition, situation.who).holds(*role))
      return invalid("other_holder", "the grant is for a role that you do not have");
    if (!role && grant.to != situation.who.identity)
      return invalid("other_holder", "the grant is for another identity");
    if (situation.changes_value(command.field))
      return invalid("other_action", "the grant is for another action; send its exact value");
    if (situation.time.now >= grant.grant_expires_at)
      return invalid("expired", "the grant has expired; ask for a new one");
    return {};
  }

  /// The grant's premises must still hold.
  void inherit_premises(const Command& command, const Situation& situation, Row& row) const override {
    const Row grant = grant_of(command, situation);
    std::vector<std::string> records;
    for (const Premise& premise : grant.based_on) {
      if (premise.is_fence() || premise.is_on(grant.field)) continue;
      if (!premise.record.empty()) records.push_back(premise.record);
      if (std::ranges::find(row.based_on, premise) == row.based_on.end()) row.based_on.push_back(premise);
    }
    std::ranges::transform(grant.basis, std::back_inserter(records), &Citation::record);
    situation.will_need(records);
  }

  Check check_last(const Command& command, const Situation& situation, Row& row) const override {
    return check_grants_basis(situation, grant_of(command, situation), row);
  }
};

class RevokeRules final : public EndingRules {
  Traits traits(const Command& /*command*/) const override {
    return {.op = ops::kRevoke, .names_field = true, .writes_field = true};
  }

  Check check_rights(const Proposal& proposal) const override { return check_may_write(proposal); }

  Check check_form(const Proposal& proposal) const override { return check_mode_and_version(proposal); }
};

constexpr GrantRules kGrantRules;
constexpr SpendRules kSpendRules;
constexpr RevokeRules kRevokeRules;

}  // namespace

const ActionRules& rules_for(const action::Grant& /*grant*/) { return kGrantRules; }
const ActionRules& rules_for(const action::Spend& /*spend*/) { return kSpendRules; }
const ActionRules& rules_for(const action::Revoke& /*revoke*/) { return kRevokeRules; }

}  // namespace kslate
