#pragma once

#include "api/overviews.h"
#include "engine/read/reading.h"

namespace kslate {

api::Reviews list_reviews(Reading& reading, const api::ListReviews& request);

}  // namespace kslate
