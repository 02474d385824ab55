#pragma once

#include "api/overviews.h"
#include "engine/read/reading.h"

namespace kslate {

api::Contention read_contention(Reading& reading, const api::GetContention& request);

}  // namespace kslate
