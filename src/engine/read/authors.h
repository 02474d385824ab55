#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"

// The reads that page through one author's writes: class by class, and newest first within each.
namespace kslate {

api::AuthorsWrites read_author_impact(Services& services, const Pending& pending, const api::AuthorImpact& request);
api::RevertSteps plan_revert(Services& services, const Pending& pending, const api::RevertPlan& request);

}  // namespace kslate
