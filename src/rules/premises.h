#pragma once

#include "rules/inference.h"

namespace kslate {

/// How the premise of a write by `author` has moved in `state`, the state of its record; nothing if it holds.
std::optional<Moved> moved_premise(const Premise& premise, const RecordState& state, std::string_view author);

/// PREMISE_REQUIRED unless the write has the premises, the fence and the basis that its field demands.
Check check_required_premises(const Command& command, const Situation& situation, const Grounds& grounds,
                              const std::vector<Premise>& premises);

/// STALE_PREMISE if any of the row's premises has moved. Those that have are added to `row.moved`.
Check check_premises(const Situation& situation, Row& row);

}  // namespace kslate
