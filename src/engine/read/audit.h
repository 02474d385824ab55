#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"

// The reads that take in whole chains, and so need read on every field.
namespace kslate {

/// The target's live chain, or its chain of that epoch. Throws unless there is one and the caller may read it whole.
StatePtr whole_chain(const Reading& reading, const std::string& epoch);
bool reads_some_class_whole(const Catalog& catalog, const Principal& who);

void start_export(Services& services, const PendingPtr& pending);
api::Verification verify_chain(Reading& reading, const api::Verify& request);
/// Verifies one page of the store's chains and, after the last, that the store holds nothing else.
api::Verification verify_store(Services& services, const Pending& pending, const api::VerifyStore& request);

}  // namespace kslate
