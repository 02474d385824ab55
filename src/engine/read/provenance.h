#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"

// Walks along premises, across records. Each is bounded, and says `truncated` if it stops early.
namespace kslate {

/// The applied writes that rested on a version, directly or through others.
api::Dependents read_impact(Reading& reading, const api::Impact& request);
/// The given writes, which may be of any class, and then those that rested on them.
api::AuthorsWrites impact_of_writes(Reading& reading, const std::vector<Row>& rows);

/// What a version rested on, directly or through others.
api::Premises read_why(Reading& reading, const api::Why& request);

}  // namespace kslate
