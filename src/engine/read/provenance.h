#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"

// Walks along premises, across records. Each is bounded, and says `truncated` if it stops early.
namespace kslate {

/// The applied writes that rested on a version, directly or through others.
api::Dependents read_impact(Reading& reading, const api::Impact& request);
/// What a version rested on, directly or through others.
api::Premises read_why(Reading& reading, const api::Why& request);

}  // namespace kslate
