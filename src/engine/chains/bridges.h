#pragma once

#include "engine/chains/indexing.h"

namespace kslate {

/// The version of the one bridge that says that some are missing. No row has this seq.
inline constexpr int64_t kBridgesMissing = 0;

/// What `impact` needs in order to pass through a chain once it is deleted: for each of its rows that has a premise on
/// another record, the rows elsewhere that rested on it, directly or through the chain's own writes.
std::vector<Dependency> bridges_over(Store& store, const RecordState& chain);

}  // namespace kslate
