#pragma once

#include "base/threads.h"
#include "engine/read_pool.h"
#include "engine/reading.h"

// The reads that take in whole chains, and so need read on every field.
namespace kslate {

Stream export_chain(const Reading& reading, ReadPool& pool);
Json verify_chain(const Reading& reading);
/// Verifies one page of the store's chains and, after the last, that the store holds nothing else.
Json verify_store(Store& store, const Catalog& catalog, const Principal& who, const Call& call);

}  // namespace kslate
