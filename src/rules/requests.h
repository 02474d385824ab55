#pragma once

#include "rules/decide.h"

// Requests, and their one answer.
namespace kslate {

/// The request that a write or a decline answers; nothing if the chain has no request at that seq.
std::optional<Row> request_answered_by(const Command& command, const Situation& situation);

/// Why the command cannot answer what it names in `answers`; nothing if it names none.
std::optional<Refusal> check_answer_fits(const Command& command, const Situation& situation);
std::optional<Refusal> check_unanswered(const Command& command, const Situation& situation);

/// `answer` is the row that answered it, if any.
std::string_view state_of_request(const std::optional<Row>& answer);

}  // namespace kslate
