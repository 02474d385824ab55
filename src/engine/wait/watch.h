#pragma once

#include "engine/services.h"

namespace kslate {

/// Replies with a stream of the class's rows, as they are written.
void start_watch(Services& services, const PendingPtr& pending);

}  // namespace kslate
