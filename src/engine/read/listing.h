#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"

// The reads that go through a class's records.
namespace kslate {

api::Records list_records(Reading& reading, const api::ListRecords& request);
api::Counts count_records(Reading& reading, const api::CountRecords& request);

}  // namespace kslate
