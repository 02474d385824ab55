#pragma once

#include "model/record_class.h"
#include "model/refusal.h"

// Who may stop whom, and what a stop refuses.
namespace kslate {

/// STOPPED if a stop covers the identity, or `name` as its instance. `name` is a claim's instance or a call's label.
Check check_not_stopped(const Catalog& catalog, std::string_view identity, std::string_view name);

/// Whether the caller has the right to stop in some class.
bool stops_any(const Catalog& catalog, const Principal& who);

/// A stop holds in all classes, so it takes the right in each class in which the stopped identity has a role.
Check check_may_stop(const Catalog& catalog, const Principal& who, const Stop& stop);

/// A lifting must end a stop and leave none that covers its target. `seen` is the time of the stop that its author saw.
Check check_lifting(const std::vector<Stop>& in_force, const Stop& lifting, std::optional<Timestamp> seen);

/// Changes the stops in force by one more order.
void apply_stop(std::vector<Stop>& in_force, const Stop& stop);

}  // namespace kslate
