#include "rules/requests.h"

#include <fmt/format.h>

#include "rules/access.h"

namespace kslate {

std::optional<Row> request_answered_by(const Command& command, const Situation& situation) {
  if (!command.answers || *command.answers < 1 || *command.answers > situation.state.seq) return std::nullopt;
  Row row = situation.row_at(*command.answers);
  return row.asks() ? std::optional(std::move(row)) : std::nullopt;
}

std::optional<Refusal> check_answer_fits(const Command& command, const Situation& situation) {
  if (!command.answers) return std::nullopt;
  const std::optional<Row> request = request_answered_by(command, situation);
  if (command.verb == Verb::kDecline) {
    if (Access(situation.definition, situation.who).can_write(request->field)) {
      return check_strength(situation.definition, situation.definition.field(request->field), situation.who);
    }
    return scope_denied(situation.who, "decline a request for " + request->field);
  }
  if (request && request->field == command.field) return std::nullopt;
  return malformed(fmt::format("answers must be the seq of a request for {} in this record", command.field));
}

std::optional<Refusal> check_unanswered(const Command& command, const Situation& situation) {
  const std::optional<Row> answer = command.answers ? situation.answer_to(*command.answers) : std::nullopt;
  if (!answer) return std::nullopt;
  return Refusal(
      Code::kAlreadyAnswered,
      fmt::format("{} has already {} request {}", answer->author, state_of_request(answer), *command.answers),
      Json::object({{"state", state_of_request(answer)}, {"author", answer->author}, {"at", to_json(answer->at)}}));
}

std::string_view state_of_request(const std::optional<Row>& answer) {
  return !answer ? "open" : answer->op == ops::kDecline ? "declined" : "accepted";
}

}  // namespace kslate
