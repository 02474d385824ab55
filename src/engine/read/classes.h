#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"

// The reads that tell callers who they are and what they may use.
namespace kslate {

api::Identity read_identity(Services& services, const Pending& pending, const api::Whoami& request);
api::ClassList list_classes(Services& services, const Pending& pending, const api::ListClasses& request);
api::ShownClass read_class(Reading& reading, const api::GetClass& request);

}  // namespace kslate
