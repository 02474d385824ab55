#pragma once

#include <string>

#include "api/answers.h"
#include "model/state.h"

namespace kslate {

/// Applies a chain's next row to its state. It uses neither the class nor a clock, so rows alone can rebuild a state.
void apply_row(RecordState& state, const Row& row, const std::string& digest);

/// The answer to an applied write; `state` is the state after its row.
api::Receipt receipt_of(const Row& row, const RecordState& state);

}  // namespace kslate
