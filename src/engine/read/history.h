#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"

// The reads that page through rows, newest first.
namespace kslate {

api::Rows read_history(Reading& reading, const api::History& request);
api::Rows read_class_history(Reading& reading, const api::ClassHistory& request);
api::Rows read_blame(Reading& reading, const api::Blame& request);
api::Archive read_archive(Reading& reading, const api::GetArchive& request);

}  // namespace kslate
