#include "rules/authority.h"

#include <fmt/format.h>

namespace kslate {
namespace {

Refusal invalid(std::string_view reason, std::string message) {
  return {Code::kAuthorityInvalid, std::move(message), Json::object({{"reason", reason}})};
}

bool uses_grant(const Command& command) { return command.verb == Verb::kSpend || command.verb == Verb::kRevoke; }

}  // namespace

std::optional<Refusal> check_unspent(const Command& command, const FieldState& authority) {
  if (!uses_grant(command) || authority.authority != authority_states::kSpent) return std::nullopt;
  return Refusal(
      Code::kAlreadySpent,
      fmt::format("{} has spent this authority; another action needs a new grant", authority.author),
      Json::object({{"author", authority.author}, {"at", to_json(authority.at)}, {"digest", authority.digest}}));
}

std::optional<Refusal> check_grant(const Command& command, const Situation& situation) {
  if (!uses_grant(command)) return std::nullopt;
  const FieldState& grant = situation.state.field(command.field);
  if (grant.version == 0) return invalid("none", fmt::format("{} holds no grant; ask for one", command.field));
  if (grant.authority == authority_states::kRevoked) return invalid("revoked", "the grant has been revoked");
  if (command.verb == Verb::kRevoke) return std::nullopt;
  if (grant.to != situation.who.identity) return invalid("other_holder", "the grant is for another identity");
  if (situation.changes_value(command.field))
    return invalid("other_action", "the grant is for another action; send its exact value");
  if (situation.time.now >= grant.grant_expires_at)
    return invalid("expired", "the grant has expired; ask for a new one");
  return std::nullopt;
}

std::optional<Refusal> check_dependencies(const Field& field, const std::vector<Premise>& premises) {
  std::vector<std::string> missing = field.depends_on;
  for (const Premise& premise : premises) {
    if (premise.record.empty() && !premise.is_fence()) std::erase(missing, premise.field);
  }
  if (missing.empty()) return std::nullopt;
  return Refusal(Code::kPremiseRequired,
                 fmt::format("a grant of {} needs a premise on {}: put the versions that you read in based_on",
                             field.name, fmt::join(missing, ", ")),
                 Json::object({{"missing", to_json(missing)}}));
}

void inherit_premises(const Row& grant, Row& spend) {
  for (const Premise& premise : grant.based_on) {
    if (premise.is_fence() || premise.is_on(grant.field)) continue;
    if (std::ranges::find(spend.based_on, premise) == spend.based_on.end()) spend.based_on.push_back(premise);
  }
}

void record_authority(const Command& command, const FieldState& authority, const Moment& time, Row& row) {
  const bool grants = command.verb == Verb::kGrant;
  row.to = grants ? command.to : authority.to;
  row.grant_expires_at =
      time.on_wall(grants ? time.now + std::chrono::seconds(*command.expires_seconds) : authority.grant_expires_at);
}

}  // namespace kslate
