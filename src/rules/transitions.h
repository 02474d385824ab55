#pragma once

#include <optional>

#include "model/record_class.h"
#include "model/refusal.h"

namespace kslate {

/// ILLEGAL_TRANSITION unless the field may go from `current` to `wanted`. One with no value, or with one that its enum
/// no longer has, starts afresh.
std::optional<Refusal> check_transition(const Field& field, const std::optional<Json>& current, const Json& wanted);

}  // namespace kslate
