#pragma once

#include "model/record_class.h"
#include "model/refusal.h"
#include "model/state.h"

namespace kslate {

/// The values that a field with an enum may take next. `value` is nothing if the field is unwritten or redacted. A
/// field that is unwritten, or whose value is no longer in its enum, may take any initial value.
Json::Array next_values(const Field& field, const FieldState& current, const std::optional<Json>& value);

/// ILLEGAL_TRANSITION unless `wanted` is among `allowed`. The allowed values reveal the current one, so the refusal
/// lists them only if the caller may read the field.
Check check_transition(const Field& field, const Json::Array& allowed, const Json& wanted, bool may_read);

}  // namespace kslate
