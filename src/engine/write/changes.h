#pragma once

#include "engine/chains/indexing.h"

namespace kslate {

/// Spells out for the store all that follows from what a batch did to a chain: its state, rows, index entries and
/// dependencies. It moves the chain's new rows out. The chains of one record must be added oldest first.
void add_changes(Store& store, const Surroundings& around, OpenChain& chain, Changes& changes);

}  // namespace kslate
