// The mode `task`: work that one holder at a time claims under a lease, renews and releases.

#include <fmt/format.h>

#include "base/text.h"
#include "model/limits.h"
#include "rules/modes/action_rules.h"
#include "rules/needs.h"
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

/// The record's order for the task. Its needs are then ready for `premised`.
TaskOrder load_order(const Field& field, const Situation& situation) {
  if (field.order.empty()) return {};
  TaskOrder order = order_of(field, situation.state, situation.value_of);
  situation.will_need(order.needs);
  return order;
}

Refusal blocked(TaskState state, std::string message, Json details = Json::object()) {
  return {Code::kBlocked, std::move(message), details.add("reason", kTaskStates(state))};
}

Check check_may_start(const Field& field, const Situation& situation) {
  const FieldState& task = situation.state.field(field.name);
  if (task.cancelled)
    return blocked(TaskState::kCancelled, fmt::format("{} has cancelled {}; take other work", task.author, field.name));
  const auto [missing, needs, until] = obstacles_to(*situation.catalog, situation.who, field, task,
                                                    load_order(field, situation), situation.time, situation.premised);
  if (!missing.empty()) {
    return blocked(TaskState::kIncomplete,
                   fmt::format("{} cannot start until the record has a usable {}; check the record's name", field.name,
                               fmt::join(missing, " and ")),
                   Json::object({{"missing", to_json(missing)}}));
  }
  if (!needs.empty()) {
    std::vector<std::string> named;
    named.reserve(needs.size());
    for (const auto& [record, state] : needs)
      named.push_back(state.empty() || state == "open" ? record : fmt::format("{} ({})", record, state));
    return blocked(
        TaskState::kBlocked,
        fmt::format("{} cannot start until these are done: {}", field.name, some_of({named.begin(), named.end()})),
        Json::object({{"blocked_by", to_json(needs)}}));
  }
  if (!until) return {};
  const std::string start = format_time(*situation.time.on_wall(until));
  return blocked(TaskState::kDelayed, fmt::format("{} cannot start before {}", field.name, start),
                 Json::object({{"available_at", start}}));
}

/// Notes what of the work's inputs and needs has changed since the claim, unless the release shows that its author saw
/// the change. With nothing unseen, the task is done and rests on its needs.
void record_finish(const Field& field, const Situation& situation, Row& row) {
  const FieldState& task = situation.state.field(field.name);
  const auto is_unseen = [&](const std::string& input) {
    return std::ranges::none_of(row.based_on, [&](const Premise& premise) { return premise.is_on(input); });
  };
  std::ranges::copy_if(task.changed_inputs, std::back_inserter(row.unseen), is_unseen);

  const std::vector<std::string> needs = load_order(field, situation).needs;
  std::vector<Premise> seen = needs.empty() ? std::vector<Premise>() : situation.row_at(task.seq).based_on;
  if (!needs.empty()) seen.insert(seen.end(), row.based_on.begin(), row.based_on.end());
  const auto was_seen = [&](const Premise& current) {
    return std::ranges::any_of(seen, [&](const Premise& premise) {
      return premise.record == current.record && premise.field == current.field && premise.version == current.version;
    });
  };
  for (const std::string& name : needs) {
    const RecordState& need = situation.premised(name);
    // A need that has expired or been deleted since the claim has not reopened.
    if (!need.exists() && std::ranges::count(seen, name, &Premise::record) > 0) continue;
    const std::vector<Premise> current = premises_on_need(*situation.catalog, need, field.name);
    if (meets_need(*situation.catalog, need, field.name) && std::ranges::all_of(current, was_seen)) {
      row.based_on.insert(row.based_on.end(), current.begin(), current.end());
    } else {
      row.unseen.push_back(name);
    }
  }
  row.done = row.unseen.empty();
}

void record_release(const Claim& claim, const Field& field, const Situation& situation, Row& row) {
  const FieldState& task = situation.state.field(field.name);
  row.holder.emplace(std::nullopt);
  row.failed = claim.has_error;
  if (claim.done) record_finish(field, situation, row);
  if (row.done) return;

  const bool has_failed = !claim.done && !claim.postpone_seconds;
  if (!has_failed) row.attempts = std::max<int64_t>(0, task.attempts - 1);
  Duration pause = std::chrono::seconds(claim.postpone_seconds.value_or(0));
  if (has_failed && !is_out_of_attempts(field, task)) pause = backoff_after(field, task.attempts);
  if (pause > Duration::zero()) row.retry_at = situation.time.wall() + pause;
}

Check check_release_form(const Claim& claim) {
  const int ways = (claim.done ? 1 : 0) + (claim.has_error ? 1 : 0) + (claim.postpone_seconds ? 1 : 0);
  if (ways > 1) return unfit("release", "send only one of done, error and postpone_seconds");
  if (claim.done && !claim.releases()) return unfit("release", "done goes with a release: send lease_seconds 0");
  if (ways > 0 && !claim.releases())
    return unfit("release", "error and postpone_seconds go with a release: send lease_seconds 0");
  if (claim.postpone_seconds > limits::kPostponeSeconds)
    return unfit("duration", fmt::format("postpone_seconds must be from 0 to {}", limits::kPostponeSeconds));
  return {};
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
    const Duration longest = proposal.field->max_lease.value_or(std::chrono::seconds(limits::kLeaseSeconds));
    if (const int64_t most = longest / std::chrono::seconds(1); seconds < 0 || seconds > most)
      return unfit("duration", fmt::format("lease_seconds must be from 0 to {}", most));
    if (auto refusal = check_release_form(claim)) return refusal;
    if (claim.takes_next && claim.releases()) return unfit("duration", "lease_seconds must not be 0 when taking work");
    if (claim.renew && claim.releases())
      return unfit("release", "send renew or lease_seconds 0, which releases, not both");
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
    if (auto refusal = check_holder(command, situation)) return refusal;
    if (command.as<Claim>().needs_the_task()) return {};
    return check_may_start(*situation.definition.field(command.field), situation);
  }

  void record(const Command& command, const Situation& situation, Row& row) const override {
    const Claim& claim = command.as<Claim>();
    const Field& field = *situation.definition.field(command.field);
    const FieldState& task = situation.state.field(command.field);
    const Moment& time = situation.time;
    if (claim.releases()) return record_release(claim, field, situation, row);
    row.holder = row.author;
    row.lease_expires_at =
        time.wall() + (claim.lease_seconds ? std::chrono::seconds(*claim.lease_seconds) : field.lease);
    if (claim.renew) {
      row.version = task.version;
      if (!claim.lease_seconds)
        row.lease_expires_at = std::max(row.lease_expires_at, time.on_wall(task.lease_expires_at));
      return;
    }
    for (const std::string& need : load_order(field, situation).needs)
      std::ranges::move(premises_on_need(*situation.catalog, situation.premised(need), field.name),
                        std::back_inserter(row.based_on));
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
