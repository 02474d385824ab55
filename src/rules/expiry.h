#pragma once

#include "model/record_class.h"
#include "model/state.h"

namespace kslate {

/// Writes into a decided row the expiry that it sets or lifts, if any. `state` is the state before the row.
void record_expiry(const RecordClass& definition, const RecordState& state, const Moment& time, Row& row);

/// Whether the chain is archived when it expires. A chain that holds only refusals never is.
bool is_archived_on_expiry(const RecordClass& definition, const RecordState& state);

}  // namespace kslate
