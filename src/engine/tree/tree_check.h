#pragma once

#include "api/heads.h"
#include "engine/services.h"

namespace kslate {

/// Checks a page of the log. Each row must be the one that its record has there, or be of a record that has expired,
/// and the stored tiles must be those of the rows. It covers all classes, and its refusals name only positions.
api::TreeVerification verify_tree(Services& services, const Pending& pending, const api::VerifyTree& request);

}  // namespace kslate
