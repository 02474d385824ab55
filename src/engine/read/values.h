#pragma once

#include "engine/read/reading.h"
#include "rules/chain.h"

namespace kslate {

/// What the row wrote, with the row's digest, identity strength and citations.
api::Written citable(const CheckedRow& checked);

/// The row that set the field's version, from the cache if possible. The field must have been written.
ValuePtr current_value(const Reading& reading, const RecordState& state, const std::string& field);

/// The value of a row of the chain whose latest state is given.
ValuePtr value_in(CheckedRow written, const RecordState& state);

/// For a store that loads many faster than one at a time: caches current values of the fields, and sets the reading's
/// `premised`. States may be null.
void preload_values(const Reading& reading, std::span<const StatePtr> states, const std::set<const Field*>& fields);

}  // namespace kslate
