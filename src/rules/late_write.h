#pragma once

#include "api/command.h"
#include "rules/situation.h"

namespace kslate {

/// Whether a refused write may have been meant for an earlier life of its record. That life may have been deleted, and
/// a late write must not bring its values back, so its row keeps only the `remnant_of` its payload.
bool is_for_ended_life(const Command& command, const Situation& situation, bool had_earlier_life);

}  // namespace kslate
