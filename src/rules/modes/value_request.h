#pragma once

#include "api/command.h"
#include "rules/situation.h"

// A value request asks a field's writers for a value. It gets one answer: a write that names it, or a decline.
namespace kslate {

/// MALFORMED if a write's `answers` names no value request for its field.
Check check_answer_fits(const Command& command, const Situation& situation);
Check check_unanswered(const Command& command, const Situation& situation);

/// A value request's state as the API names it. `answer` is the row that answered it, if any.
std::string_view state_of_value_request(const std::optional<Row>& answer);

}  // namespace kslate
