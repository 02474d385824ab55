#pragma once

#include "engine/read/reading.h"
#include "rules/chain.h"

namespace kslate {

/// What the row wrote, with the row's digest, identity strength and citations.
api::Written citable(const CheckedRow& checked);

/// The row that set the field's version, from the cache if possible. The field must have been written.
ValuePtr current_value(const Reading& reading, const RecordState& state, const std::string& field);

}  // namespace kslate
