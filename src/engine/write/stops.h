#pragma once

#include "api/writes.h"
#include "engine/services.h"

// The operations that stop a caller, and let it back in. They block, and so run on the pool.
namespace kslate {

api::StopReceipt stop_caller(Services& services, const Pending& pending, const api::StopCaller& request);
api::StopReceipt unstop_caller(Services& services, const Pending& pending, const api::UnstopCaller& request);
api::Stops list_stops(Services& services, const Pending& pending, const api::ListStops& request);

}  // namespace kslate
