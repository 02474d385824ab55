#pragma once

#include "engine/services.h"

namespace kslate {

/// Claims the next task that is on offer, waiting for one if the request says so.
void start_claim_next(Services& services, const PendingPtr& pending);

}  // namespace kslate
