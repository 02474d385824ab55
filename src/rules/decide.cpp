#include "rules/decide.h"

#include <fmt/format.h>

#include "base/crypto.h"
#include "model/limits.h"
#include "rules/access.h"
#include "rules/authority.h"
#include "rules/claims.h"
#include "rules/expiry.h"
#include "rules/inference.h"
#include "rules/premises.h"
#include "rules/references.h"
#include "rules/requests.h"
#include "rules/tasks.h"
#include "rules/transitions.h"

namespace kslate {
namespace {

using Check = std::optional<Refusal>;

void take_next_place(Row& row, const Situation& situation) {
  const RecordState& state = situation.state;
  row.seq = state.seq + 1;
  row.prev = state.seq == 0 ? std::nullopt : std::optional(state.head);
  row.at = situation.at;
}

/// Finishes a row whose outcome is known.
void record_deadlines(Row& row, const Situation& situation) {
  row.expires_at.reset();
  record_expiry(situation.definition, situation.state, situation.time, row);
  const bool has_deadline = row.expires_at || row.lease_expires_at || row.grant_expires_at;
  const Duration lead = situation.time.lead;
  row.clock_lead = has_deadline && lead != Duration::zero() ? std::optional(lead.count()) : std::nullopt;
}

Row start_row(const Command& command, const Situation& situation) {
  const RecordState& state = situation.state;
  Row row{.record = state.record,
          .epoch = state.epoch,
          .class_revision = situation.definition.revision,
          .author = situation.who.identity,
          .identity_strength = std::string(kStrengths(situation.who.strength)),
          .identity_detail = situation.who.detail,
          .op = std::string(command.renew        ? ops::kRenew
                            : command.releases() ? ops::kRelease
                                                 : kVerbs(command.verb)),
          .field = command.field,
          .expected_version = command.expected_version,
          .based_on = command.premises(),
          .instance = command.instance,
          .role = command.role,
          .target = command.target_seq,
          .cites = command.cites,
          .basis = command.basis,
          .answers = command.answers,
          .txn = std::string(situation.txn)};
  if (const auto request = command.verb == Verb::kDecline ? request_answered_by(command, situation) : std::nullopt) {
    row.field = request->field;
  }
  take_next_place(row, situation);
  return row;
}

Check check_required_premises(const Command& command, const Situation& situation, const Grounds& grounds,
                              const std::vector<Premise>& premises) {
  const Field* field = situation.definition.field(command.field);
  if (!command.must_rest()) return std::nullopt;
  if (field->needs_premises && !grounds.has_fresh_premise) {
    return Refusal(
        Code::kPremiseRequired,
        fmt::format("{} needs a premise: list what you read in based_on, or read in a scope first", field->name));
  }
  const auto is_its_fence = [&](const Premise& premise) { return premise.is_fence() && premise.is_on(field->fence); };
  if (!field->fence.empty() && std::ranges::none_of(premises, is_its_fence)) {
    return Refusal(
        Code::kPremiseRequired,
        fmt::format("{} needs a fence: claim {} and add the receipt's version to based_on with kind \"fence\"",
                    field->name, field->fence));
  }
  if (auto refusal = check_dependencies(*field, premises)) return refusal;
  return field->needs_basis ? check_basis_covers(command, situation) : std::nullopt;
}

/// The version of what the command writes: a field's, or how far a role's saved checkpoint had read.
int64_t current_version(const Command& command, const RecordState& state) {
  if (command.verb != Verb::kCheckpoint) return state.field(command.field).version;
  const auto saved = state.checkpoints.find(command.role);
  return saved == state.checkpoints.end() ? 0 : saved->second.record_version;
}

/// A transaction's author counts its own earlier writes up from the version that it read, and cannot know of a jump.
bool expects_current(const Command& command, const Situation& situation) {
  const FieldState& current = situation.state.field(command.field);
  const FieldState& before = situation.before().field(command.field);
  const int64_t expected = command.expected_version.value_or(current.version);
  return expected == current.version || expected == before.version + current.count() - before.count();
}

/// A model that claims a finished task by name has as a rule not seen it finish, and would do the work again.
Check check_knows_done(const Command& command, const Situation& situation) {
  const FieldState& task = situation.state.field(command.field);
  if (!command.by_model || !task.done || command.expected_version || command.renew || command.releases())
    return std::nullopt;
  const ScopedRead* read = situation.scope.here;
  if (read != nullptr && read->fields.contains(command.field) && read->fields.at(command.field).version == task.version)
    return std::nullopt;
  return Refusal(
      Code::kStale,
      fmt::format("{} is already done; read it, and claim it again only if it must be done once more", command.field));
}

Check check_target(const Command& command, const Situation& situation) {
  const RecordState& state = situation.state;
  const int64_t current = current_version(command, state);
  if (!command.epoch.empty() && command.epoch != state.epoch) {
    return Refusal(Code::kStale, "the record is not in that epoch any more; read it again");
  }
  if (command.verb == Verb::kCheckpoint && command.record_version.value_or(record_version_read(situation)) < current) {
    return Refusal(Code::kStale,
                   fmt::format("the saved checkpoint had read up to version {}; resume from it", current));
  }
  if (!command.renew && !command.releases() && !expects_current(command, situation)) {
    return Refusal(Code::kStale, fmt::format("{} is at version {}, not {}; read it and decide again", command.field,
                                             current, *command.expected_version));
  }
  if (command.verb != Verb::kClaim) return check_grant(command, situation);
  if (auto refusal = check_knows_done(command, situation)) return refusal;
  return check_holder(state.field(command.field), situation.who, command, situation.time);
}

Check check_next_value(const Command& command, const Situation& situation) {
  const Field* field = situation.definition.field(command.field);
  if (command.verb != Verb::kPut || (!field->transitions && field->initial.empty())) return std::nullopt;
  return check_transition(*field,
                          next_values(*field, situation.state.field(field->name), situation.value_of(field->name)),
                          situation.written_value(), Access(situation.definition, situation.who).can_read(field->name));
}

Check check_premises(Row& row, const Situation& situation) {
  for (Premise& premise : row.based_on) {
    const RecordState& state = situation.premised(premise.record.empty() ? row.record : premise.record);
    if (auto moved = moved_premise(premise, state, row.author)) row.moved.push_back(std::move(*moved));
    if (!premise.record.empty() && premise.epoch.empty() && state.exists()) premise.epoch = state.epoch;
  }
  if (row.moved.empty()) return std::nullopt;
  const Moved& first = row.moved.front();
  const std::string name = premise_name(first.record, first.field);
  if (row.op == ops::kSpend && first.kind != kFence) {
    return Refusal(
        Code::kStalePremise,
        fmt::format("{} has moved since version {}; if the grant rested on that, it has lapsed, so ask for a new grant",
                    name, first.declared_version),
        Json::object({{"moved", to_json(row.moved)}}));
  }
  return Refusal(Code::kStalePremise,
                 first.kind == kFence ? fmt::format("the fence on {} does not hold; claim the task again", name)
                                      : fmt::format("{} has moved since version {}; read it and decide again", name,
                                                    first.declared_version),
                 Json::object({{"moved", to_json(row.moved)}}));
}

Check check_gate(const Situation& situation) {
  std::vector<std::string> missing = situation.definition.checkpoint->required;
  std::erase_if(missing, [&](const std::string& role) { return situation.state.checkpoints.contains(role); });
  if (missing.empty()) return std::nullopt;
  return Refusal(Code::kCheckpointRequired,
                 fmt::format("these roles must save a checkpoint first: {}", fmt::join(missing, ", ")),
                 Json::object({{"missing", to_json(missing)}}));
}

Check check_state(const Admitted& write, const Situation& situation, const Grounds& grounds, Row& row) {
  const Command& command = write.command;
  const FieldState& current = situation.state.field(command.field);
  if (auto refusal = check_answer_fits(command, situation)) return refusal;
  if (grounds.unknown) return grounds.unknown;
  if (auto refusal = check_required_premises(command, situation, grounds, row.based_on)) return refusal;
  if (auto refusal = check_citations(situation, row)) return refusal;
  if (auto refusal = check_unanswered(command, situation)) return refusal;
  if (auto refusal = check_unspent(command, current)) return refusal;
  if (auto refusal = check_target(command, situation)) return refusal;
  if (command.record_version.value_or(0) > situation.state.record_version) {
    return Refusal(Code::kMalformed, fmt::format("record_version is ahead of the record, which is at {}",
                                                 situation.state.record_version));
  }
  const auto grant = command.verb == Verb::kSpend ? std::optional(situation.row_at(current.seq)) : std::nullopt;
  if (grant) inherit_premises(*grant, row);
  if (auto refusal = check_premises(row, situation)) return refusal;
  if (auto refusal = check_basis(situation, row)) return refusal;
  if (auto refusal = grant ? check_grants_basis(situation, *grant, row) : std::nullopt) return refusal;
  if (auto refusal = check_next_value(command, situation)) return refusal;
  return write.meets_gate ? check_gate(situation) : std::nullopt;
}

void record_redaction(const Command& command, const Situation& situation, Row& row) {
  // With these it is visible to whoever could see its target.
  const Row target = situation.row_at(*command.target_seq);
  row.field = target.field;
  row.role = target.role;
  const Field* field = situation.definition.field(target.field);
  const FieldState& current = situation.state.field(target.field);
  if (field != nullptr && field->transitions && current.seq == target.seq) {
    row.may_become = next_values(*field, current, situation.value_of(field->name));
  }
}

void record_success(const Command& command, const Situation& situation, Row& row) {
  const RecordState& state = situation.state;
  row.outcome = kApplied;
  if (command.verb == Verb::kRedact) return record_redaction(command, situation, row);
  if (command.verb == Verb::kCheckpoint) {
    row.record_version = command.record_version.value_or(record_version_read(situation));
    return;
  }
  if (!command.writes_field()) return;
  const int64_t floor = std::max(situation.version_floor, state.version_floor());
  row.version = std::max(state.field(command.field).version, floor) + 1;
  row.record_version = std::max(state.record_version, floor) + 1;
  const Field& field = *situation.definition.field(command.field);
  if (command.verb == Verb::kClaim) {
    record_claim(field, state.field(command.field), command, situation.time, row);
  } else {
    if (command.concerns_authority()) record_authority(command, state.field(command.field), situation.time, row);
    row.reopens =
        reopened_tasks(situation.definition, state, field, [&] { return situation.changes_value(field.name); });
  }
}

void record_refusal(const Command& command, const RecordState& state, Refusal& refusal, Row& row) {
  row.outcome = kind_of(refusal.code).name;
  row.reason = refusal.details.text("reason");
  if (refusal.code != Code::kStale && refusal.code != Code::kStalePremise) return;
  row.current_version = current_version(command, state);
  refusal.details.add("current_version", *row.current_version);
}

/// Checkpoints, redactions and declines add to what is there, so they start no chain.
Check check_exists(const Command& command, const Situation& situation) {
  const RecordState& state = situation.state;
  if (command.verb == Verb::kDecline && !request_answered_by(command, situation)) {
    return Refusal(Code::kNotFound, "the record has no request with that seq");
  }
  if (command.verb == Verb::kCheckpoint && !state.exists()) {
    return Refusal(Code::kNotFound, "the record does not exist; write a field before a checkpoint");
  }
  if (command.verb != Verb::kRedact) return std::nullopt;
  const bool in_chain = *command.target_seq >= 1 && *command.target_seq <= state.seq;
  if (in_chain && (command.epoch.empty() || command.epoch == state.epoch)) return std::nullopt;
  return Refusal(Code::kNotFound, "there is no such row; for an expired record, name its archive's epoch");
}

}  // namespace

Recall recall(const Remembered* earlier, std::string_view request_digest, Timestamp now) {
  if (earlier == nullptr || now - earlier->at >= limits::kIdempotencyWindow) return Recall::kNew;
  return earlier->fingerprint == fingerprint(earlier->salt, request_digest) ? Recall::kReplay : Recall::kReused;
}

Refusal key_reused() { return {Code::kKeyReused, "this Idempotency-Key was used for another request; use a new one"}; }

std::optional<Row> aborted_row(const Admitted& write, const Situation& situation) {
  if (write.row_needs_record || (write.refusal && write.refusal->code == Code::kScopeDenied)) return std::nullopt;
  Row row = start_row(write.command, situation);
  row.outcome = kAborted;
  return placed(std::move(row), situation);
}

Row placed(Row refused, const Situation& situation) {
  take_next_place(refused, situation);
  record_deadlines(refused, situation);
  return refused;
}

std::string fingerprint(std::string_view salt, std::string_view request_digest) {
  return sha256_hex(std::string(salt).append(request_digest));
}

Decision decide(const Admitted& write, const Situation& situation) {
  const Command& command = write.command;
  const RecordState& state = situation.state;
  Decision decision{.refusal = write.refusal};
  if (write.row_needs_record && !state.exists()) return decision;

  if (!decision.refusal) {
    const Recall recalled = recall(situation.earlier, situation.request_digest, situation.time.now);
    if (recalled == Recall::kReplay) return decision;
    decision.refusal = recalled == Recall::kReused ? key_reused() : check_exists(command, situation);
    if (decision.refusal && decision.refusal->code == Code::kNotFound) return decision;
  }

  Row& row = decision.row.emplace(start_row(command, situation));
  if (!decision.refusal) {
    decision.grounds = grounds_of(command, situation);
    row.based_on = std::move(decision.grounds.premises);
    decision.refusal = check_state(write, situation, decision.grounds, row);
  }
  if (decision.refusal) {
    record_refusal(command, state, *decision.refusal, row);
  } else {
    record_success(command, situation, row);
  }
  record_deadlines(row, situation);
  return decision;
}

}  // namespace kslate
