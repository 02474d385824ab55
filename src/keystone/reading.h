// Reads the owners' records as their types, with what only this machine knows: whether their processes live.
#pragma once

#include "keystone/owners/directive.h"
#include "keystone/owners/goal.h"
#include "keystone/owners/plan.h"
#include "keystone/owners/review.h"
#include "keystone/owners/spending.h"
#include "keystone/session.h"

namespace kslate::keystone {

Goal goal_named(Session& session, const std::string& id);
/// By its id or its digest.
Directive directive_named(Session& session, const std::string& name);
/// Those in that state, or all, oldest first.
std::vector<Directive> directives_in(Session& session, std::string_view state = {});
PlanRun plan_run_of(Session& session, Record record);
Run run_of(const Workspace& workspace, Record record);
std::vector<Run> runs_where(Session& session, std::string_view field, std::string_view value);
Review review_of(Session& session, Record record);
ModelCall call_of(const Workspace& workspace, Record record);

/// Reads the stores of hub and run. What `own_run` has reserved is left out, since it is for that run's calls.
Spent spent_on(Session& session, const std::string& goal, const std::string& own_run = {});

}  // namespace kslate::keystone
