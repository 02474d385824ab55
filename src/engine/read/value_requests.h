#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"

namespace kslate {

api::ValueRequest read_value_request(Reading& reading, const api::GetValueRequest& request);
bool is_answered(Reading& reading, const api::GetValueRequest& request);
api::ValueRequests list_value_requests(Reading& reading, const api::ListValueRequests& request);

}  // namespace kslate
