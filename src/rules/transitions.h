#pragma once

#include "model/record_class.h"
#include "model/refusal.h"
#include "model/state.h"

namespace kslate {

/// The values that a field with an enum may take next. `value` is nothing if the field is unwritten or redacted. One
/// that is unwritten, or has a value that its enum has lost, starts afresh.
Json::Array next_values(const Field& field, const FieldState& current, const std::optional<Json>& value);

/// ILLEGAL_TRANSITION unless `wanted` is among `allowed`. Those give the current value away, so only a caller who may
/// read the field is told them.
Check check_transition(const Field& field, const Json::Array& allowed, const Json& wanted, bool may_read);

}  // namespace kslate
