#pragma once

#include <optional>

#include "model/command.h"
#include "model/record_class.h"
#include "model/refusal.h"
#include "model/state.h"

namespace kslate {

/// HELD or NOT_HOLDER, if the task's holder stands in the way of a claim, renewal or release.
std::optional<Refusal> check_holder(const FieldState& task, const Principal& who, const Command& command,
                                    const Moment& time);

/// Writes what an allowed claim, renewal or release does into its row, which has its author.
void record_claim(const Field& field, const FieldState& task, const Command& command, const Moment& time, Row& row);

}  // namespace kslate
