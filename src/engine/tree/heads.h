#pragma once

#include "api/heads.h"
#include "engine/read/reading.h"

namespace kslate {

/// Any caller may have a head, which tells only how many rows there are.
api::SignedHead read_head(Services& services, const Pending& pending, const api::GetHead& request);
api::Proof prove_row(Reading& reading, const api::Prove& request);

}  // namespace kslate
