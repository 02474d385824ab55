// The mode `task`: work that one holder at a time claims under a lease, renews and releases.

#include <fmt/format.h>

#include "model/limits.h"
#include "rules/modes/action_rules.h"
#include "rules/queue.h"

namespace kslate {
namespace {

using action::Claim;

bool is_holder(const FieldState& task, const Principal& who, const Claim& claim) {
  return task.holder == who.identity && task.instance == claim.instance;
}

/// A model that claims a finished task by name has usually not seen it finish, and would do the work again.
Check check_knows_done(const Command& command, const Situation& situation) {
  const FieldState& task = situation.state.field(command.field);
  if (!command.by_model || !task.done || command.expected_version) return {};
  const LabelledRead* read = situation.label.here;
  if (read != nullptr && read->fields.contains(command.field) && read->fields.at(command.field).version == task.version)
    return {};
  return Refusal(
      Code::kStale,
      fmt::format("{} is already done; read it, and claim it again only if it must be done once more", command.field));
}

Check check_holder(const Command& command, const Situation& situation) {
  const Claim& claim = command.as<Claim>();
  const FieldState& task = situation.state.field(command.field);
  const bool holds = is_holder(task, situation.who, claim);
  // Subagents share their host's identity and instance, so a model's second claim may be another agent's first.
  const bool claims_again = holds && command.by_model && !claim.needs_the_task();
  if ((!holds || claims_again) && task.lease_is_live(situation.time.now)) {
    const std::string until = format_time(*situation.time.on_wall(task.lease_expires_at));
    return Refusal(
        Code::kHeld,
        claims_again ? fmt::format("{} is already held under your name, until {}; if that claim is your "
                                   "own, go on with it or send renew",
                                   command.field, until)
                     : fmt::format("{} holds {} until {}; wait or take other work", task.holder, command.field, until),
        Json::object({{"owner", task.holder}, {"lease_expires_at", until}}));
  }
  if (claim.needs_the_task() && (!holds || command.expected_version.value_or(task.version) != task.version)) {
    return Refusal(Code::kNotHolder,
                   holds ? fmt::format("this claim on {} is not the current one; claim it again", command.field)
                         : fmt::format("you do not hold {}; claim it first", command.field),
                   Json::object({{"current_version", task.version}}));
  }
  return {};
}

void record_release(const Claim& claim, const FieldState& task, Row& row) {
  row.holder.emplace(std::nullopt);
  // Work on an input that has changed since the claim is finished only if the holder shows that it saw the change.
  const auto is_unseen = [&](const std::string& input) {
    return std::ranges::none_of(row.based_on, [&](const Premise& premise) { return premise.is_on(input); });
  };
  if (claim.done) std::ranges::copy_if(task.changed_inputs, std::back_inserter(row.unseen), is_unseen);
  row.done = claim.done && row.unseen.empty();
}

class ClaimRules final : public ActionRules {
  Traits traits(const Command& command) const override {
    const Claim& claim = command.as<Claim>();
    std::string_view op = claim.releases() ? ops::kRelease : ops::kClaim;
    if (claim.renew) op = ops::kRenew;
    // Keeping a task or giving it up decides nothing, so it needs no premise.
    return {.op = op,
            .names_field = true,
            .writes_field = true,
            .must_give_evidence = true,
            .must_give_premises = !claim.renew && (claim.done || !claim.releases()),
            .infers_premises = claim.done,
            .finishes_task = claim.done};
  }

  Check check_rights(const Proposal& proposal) const override {
    if (proposal.access.can_claim(proposal.command.field)) return {};
    return scope_denied(proposal.who, "claim " + proposal.command.field);
  }

  Check check_form(const Proposal& proposal) const override {
    if (proposal.field->mode != Mode::kTask) return wrong_mode(*proposal.field);
    const Claim& claim = proposal.command.as<Claim>();
    const int64_t seconds = claim.lease_seconds.value_or(0);
    if (seconds < 0 || seconds > limits::kLeaseSeconds)
      return malformed(fmt::format("lease_seconds must be from 0 to {}", limits::kLeaseSeconds));
    if (claim.done && !claim.releases()) return malformed("done goes with a release: send lease_seconds 0");
    if (claim.takes_next && claim.releases()) return malformed("lease_seconds must not be 0 when taking work");
    if (claim.renew && claim.releases()) return malformed("send renew or lease_seconds 0, which releases, not both");
    return {};
  }

  void describe(const Command& command, const Situation& /*situation*/, Row& row) const override {
    row.instance = command.as<Claim>().instance;
  }

  Check check_target(const Command& command, const Situation& situation) const override {
    if (!command.as<Claim>().needs_the_task()) {
      if (auto refusal = check_expected_version(command, situation)) return refusal;
      if (auto refusal = check_knows_done(command, situation)) return refusal;
    }
    return check_holder(command, situation);
  }

  void record(const Command& command, const Situation& situation, Row& row) const override {
    const Claim& claim = command.as<Claim>();
    const Field& field = *situation.definition.field(command.field);
    const FieldState& task = situation.state.field(command.field);
    const Moment& time = situation.time;
    if (claim.releases()) return record_release(claim, task, row);
    row.holder = row.author;
    row.lease_expires_at =
        time.wall() + (claim.lease_seconds ? std::chrono::seconds(*claim.lease_seconds) : field.lease);
    if (claim.renew) {
      row.version = task.version;
      if (!claim.lease_seconds)
        row.lease_expires_at = std::max(row.lease_expires_at, time.on_wall(task.lease_expires_at));
      return;
    }
    row.attempts = state_of_task(field, task, time.now) == TaskState::kParked ? 1 : task.attempts + 1;
    if (!task.holder.empty() && !is_holder(task, situation.who, claim)) {
      row.op = ops::kTakeover;
      row.took_over_from = task.holder;
    }
  }
};

constexpr ClaimRules kClaimRules;

}  // namespace

const ActionRules& rules_for(const Claim& /*claim*/) { return kClaimRules; }

}  // namespace kslate
