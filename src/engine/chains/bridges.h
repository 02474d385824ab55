#pragma once

#include "engine/chains/indexing.h"

namespace kslate {

/// The version of a marker bridge, which says that some of a chain's bridges are missing. No row has this seq.
inline constexpr int64_t kBridgesMissing = 0;

/// The bridges that let `impact` pass through a chain once it is deleted. A bridge links one of the chain's rows that
/// has a premise on another record to a row elsewhere that rested on it, directly or through the chain's own writes.
std::vector<Dependency> bridges_over(Store& store, const RecordState& chain);

}  // namespace kslate
