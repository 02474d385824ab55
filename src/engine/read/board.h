#pragma once

#include "api/overviews.h"
#include "engine/read/reading.h"

namespace kslate {

/// Looks at a bounded number of tasks, however many the class has.
api::Board read_board(Reading& reading, const api::GetBoard& request);

}  // namespace kslate
