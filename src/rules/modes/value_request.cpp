#include "rules/modes/value_request.h"

#include <fmt/format.h>

#include "rules/modes/action_rules.h"

namespace kslate {
namespace {

/// The row of the value request that the command answers; nothing if the chain has none at that seq.
std::optional<Row> request_answered_by(const Command& command, const Situation& situation) {
  if (!command.answers || *command.answers < 1 || *command.answers > situation.state.seq) return std::nullopt;
  Row row = situation.row_at(*command.answers);
  return row.requests_value() ? std::optional(std::move(row)) : std::nullopt;
}

class RequestValueRules final : public ActionRules {
  Traits traits(const Command& /*command*/) const override {
    return {.op = ops::kRequest, .names_field = true, .must_give_evidence = true, .infers_premises = true};
  }

  Check check_rights(const Proposal& proposal) const override {
    if (proposal.access.can_request(proposal.command.field)) return {};
    return scope_denied(proposal.who, "request " + proposal.command.field);
  }

  Check check_form(const Proposal& proposal) const override {
    const Field& field = *proposal.field;
    if (field.mode == Mode::kTask)
      return unfit("mode", fmt::format("{} is a task, so it has no value to request", field.name));
    return check_value(field, *proposal.payload.value);
  }

  Check check_target(const Command& /*command*/, const Situation& /*situation*/) const override { return {}; }

  void record(const Command& /*command*/, const Situation& /*situation*/, Row& /*row*/) const override {}
};

/// Only the value request's row tells which field a decline concerns, so rights are checked once that row is loaded.
class DeclineRules final : public ActionRules {
  Traits traits(const Command& /*command*/) const override { return {.op = ops::kDecline, .infers_premises = true}; }

  Check check_rights(const Proposal& proposal) const override {
    return proposal.access.writes_any_field() ? Check() : scope_denied(proposal.who, "decline a request");
  }

  Check check_credential(const Proposal& /*proposal*/) const override { return {}; }

  Check check_form(const Proposal& /*proposal*/) const override { return {}; }

  Check check_exists(const Command& command, const Situation& situation) const override {
    if (request_answered_by(command, situation)) return {};
    return Refusal(Code::kNotFound, "the record has no request with that seq");
  }

  void describe(const Command& command, const Situation& situation, Row& row) const override {
    if (const auto request = request_answered_by(command, situation)) row.field = request->field;
  }

  Check check_rights_in_record(const Command& command, const Situation& situation) const override {
    const std::string field = request_answered_by(command, situation)->field;
    if (!Access(situation.definition, situation.who).can_write(field))
      return scope_denied(situation.who, "decline a request for " + field);
    return check_strength(situation.definition, situation.definition.field(field), situation.who);
  }

  Check check_target(const Command& /*command*/, const Situation& /*situation*/) const override { return {}; }

  void record(const Command& /*command*/, const Situation& /*situation*/, Row& /*row*/) const override {}
};

constexpr RequestValueRules kRequestValueRules;
constexpr DeclineRules kDeclineRules;

}  // namespace

const ActionRules& rules_for(const action::RequestValue& /*request*/) { return kRequestValueRules; }
const ActionRules& rules_for(const action::Decline& /*decline*/) { return kDeclineRules; }

Check check_answer_fits(const Command& command, const Situation& situation) {
  if (!command.answers || command.field.empty()) return {};
  const std::optional<Row> request = request_answered_by(command, situation);
  if (request && request->field == command.field) return {};
  return unfit("answers", fmt::format("answers must be the seq of a request for {} in this record", command.field));
}

Check check_unanswered(const Command& command, const Situation& situation) {
  const std::optional<Row> answer = command.answers ? situation.answer_to(*command.answers) : std::nullopt;
  if (!answer) return {};
  const std::string_view state = state_of_value_request(answer);
  return Refusal(Code::kAlreadyAnswered,
                 fmt::format("{} has already {} request {}", answer->author, state, *command.answers),
                 Json::object({{"state", state}, {"author", answer->author}, {"at", to_json(answer->at)}}));
}

std::string_view state_of_value_request(const std::optional<Row>& answer) {
  if (!answer) return "open";
  return answer->op == ops::kDecline ? "declined" : "accepted";
}

}  // namespace kslate
