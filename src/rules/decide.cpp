#include "rules/decide.h"

#include <fmt/format.h>

#include "base/crypto.h"
#include "model/limits.h"
#include "rules/expiry.h"
#include "rules/modes/action_rules.h"
#include "rules/modes/value_request.h"
#include "rules/needs.h"
#include "rules/premises.h"
#include "rules/queue.h"
#include "rules/references.h"

namespace kslate {
namespace {

void take_next_place(Row& row, const Situation& situation) {
  const RecordState& state = situation.state;
  row.seq = state.seq + 1;
  row.prev = state.seq == 0 ? std::nullopt : std::optional(state.head);
  row.at = situation.at;
}

Row start_row(const Command& command, const Situation& situation) {
  Row row{.record = situation.state.record,
          .epoch = situation.state.epoch,
          .class_revision = situation.definition.revision,
          .author = situation.who.identity,
          .identity_strength = std::string(kStrengths(situation.who.strength)),
          .identity_detail = situation.who.detail,
          .op = std::string(traits_of(command).op),
          .field = command.field,
          .expected_version = command.expected_version,
          .based_on = command.premises(),
          .cites = command.cites,
          .basis = command.basis,
          .answers = command.answers,
          .txn = std::string(situation.txn),
          .traceparent = command.traceparent};
  rules_of(command).describe(command, situation, row);
  take_next_place(row, situation);
  return row;
}

Check check_epoch(const Command& command, const Situation& situation) {
  if (command.epoch.empty() || command.epoch == situation.state.epoch) return {};
  return Refusal(Code::kStale, "the record is not in that epoch any more; read it again");
}

Check check_gate(const Situation& situation) {
  std::vector<std::string> missing = situation.definition.checkpoint->required;
  std::erase_if(missing, [&](const std::string& role) { return situation.state.checkpoints.contains(role); });
  if (missing.empty()) return {};
  return Refusal(Code::kCheckpointRequired,
                 fmt::format("these roles must save a checkpoint first: {}", fmt::join(missing, ", ")),
                 Json::object({{"missing", to_json(missing)}}));
}

/// Steps 10 to 13 of the refusal order. The checks add their findings to the row.
Check check_against_record(const Command& command, const Admission& admission, const Situation& situation,
                           const Grounds& grounds, Row& row) {
  const ActionRules& rules = rules_of(command);
  if (auto refusal = rules.check_rights_in_record(command, situation)) return refusal;
  if (auto refusal = check_answer_fits(command, situation)) return refusal;
  if (grounds.unknown) return grounds.unknown;
  if (rules.traits(command).must_give_premises) {
    if (auto refusal = check_required_premises(command, situation, grounds, row.based_on)) return refusal;
  }
  if (auto refusal = check_citations(situation, row)) return refusal;
  if (auto refusal = check_unanswered(command, situation)) return refusal;
  if (auto refusal = rules.check_unused(command, situation)) return refusal;
  if (auto refusal = check_epoch(command, situation)) return refusal;
  if (auto refusal = rules.check_target(command, situation)) return refusal;
  rules.inherit_premises(command, situation, row);
  if (auto refusal = check_premises(situation, row)) return refusal;
  if (auto refusal = check_basis(situation, row)) return refusal;
  if (auto refusal = rules.check_last(command, situation, row)) return refusal;
  if (auto refusal = check_needs(situation, command.field, admission.needs)) return refusal;
  return admission.meets_gate ? check_gate(situation) : Check();
}

void record_success(const Command& command, const Situation& situation, Row& row) {
  row.outcome = kApplied;
  if (traits_of(command).writes_field) {
    const RecordState& state = situation.state;
    const Field& field = *situation.definition.field(command.field);
    const int64_t floor = std::max(situation.version_floor, state.version_floor());
    row.version = std::max(state.field(field.name).version, floor) + 1;
    row.record_version = std::max(state.record_version, floor) + 1;
    row.reopens =
        reopened_tasks(situation.definition, state, field, [&] { return situation.changes_value(field.name); });
  }
  rules_of(command).record(command, situation, row);
}

void record_refusal(const Command& command, const Situation& situation, Refusal& refusal, Row& row) {
  row.outcome = kind_of(refusal.code).name;
  row.reason = refusal.details.text("reason");
  if (refusal.code != Code::kStale && refusal.code != Code::kStalePremise) return;
  row.current_version = rules_of(command).current_version(command, situation);
  refusal.details.add("current_version", *row.current_version);
}

void record_deadlines(Row& row, const Situation& situation) {
  row.expires_at.reset();
  record_expiry(situation.definition, situation.state, situation.time, row);
  const bool has_deadline = row.expires_at || row.lease_expires_at || row.grant_expires_at || row.retry_at;
  const Duration lead = situation.time.lead;
  row.clock_lead = has_deadline && lead != Duration::zero() ? std::optional(lead.count()) : std::nullopt;
}

/// Completes a row once its outcome is known.
void finish_row(Row& row, const Admission& admission, const Situation& situation) {
  record_deadlines(row, situation);
  if (keeps_payload(admission, row)) return;
  row.cites.clear();
  row.basis.clear();
}

}  // namespace

Decision decide(const Command& command, const Admission& admission, const Situation& situation) {
  Decision decision{.refusal = admission.refusal};
  if (admission.row_needs_record && !situation.state.exists()) return decision;

  if (!decision.refusal) {
    const Recall recalled = recall(situation.earlier, situation.request_digest, situation.time.now);
    if (recalled == Recall::kReplay) return decision;
    decision.refusal = recalled == Recall::kReused ? key_reused() : rules_of(command).check_exists(command, situation);
    if (decision.refusal && decision.refusal->code == Code::kNotFound) return decision;
  }

  Row& row = decision.row.emplace(start_row(command, situation));
  if (!decision.refusal) {
    decision.grounds = grounds_of(command, situation);
    row.based_on = std::move(decision.grounds.premises);
    decision.refusal = check_against_record(command, admission, situation, decision.grounds, row);
  }
  if (decision.refusal) {
    record_refusal(command, situation, *decision.refusal, row);
  } else {
    record_success(command, situation, row);
  }
  finish_row(row, admission, situation);
  return decision;
}

bool leaves_aborted_row(const Admission& admission) {
  return !admission.row_needs_record && (!admission.refusal || admission.refusal->code != Code::kScopeDenied);
}

Row aborted_row(const Command& command, const Admission& admission, const Situation& situation) {
  Row row = start_row(command, situation);
  row.outcome = kAborted;
  finish_row(row, admission, situation);
  return row;
}

Row placed(Row refused, const Situation& situation) {
  take_next_place(refused, situation);
  record_deadlines(refused, situation);
  return refused;
}

bool keeps_payload(const Admission& admission, const Row& row) {
  if (!admission.keeps_payload || row.applied()) return admission.keeps_payload;
  return row.outcome != kind_of(Code::kScopeDenied).name && row.outcome != kind_of(Code::kWeakIdentity).name;
}

Recall recall(const KeptAnswer* earlier, std::string_view request_digest, Timestamp now) {
  if (earlier == nullptr || now - earlier->at >= limits::kIdempotencyWindow) return Recall::kNew;
  return earlier->fingerprint == fingerprint(earlier->salt, request_digest) ? Recall::kReplay : Recall::kReused;
}

Refusal key_reused() { return {Code::kKeyReused, "this Idempotency-Key was used for another request; use a new one"}; }

std::string fingerprint(std::string_view salt, std::string_view request_digest) {
  return sha256_hex(std::string(salt).append(request_digest));
}

}  // namespace kslate
