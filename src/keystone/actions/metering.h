// What hub records.
#pragma once

#include "keystone/reading.h"
#include "keystone/running/hosts.h"

namespace kslate::keystone {

/// Adds an attempt that has ended. Unless its usage is unknown, what was `reserved` for it is given back.
void add_attempt(Edit& edit, ModelCall call, const Json& attempt, const Usage& reserved = {});

/// Records a call that was made elsewhere, unless that is done.
Record log_call(Session& session, const std::string& id, const std::string& goal, const Citations& cites,
                const std::string& route, const Json& attempt);

/// Records what a run's host reported, unless the agent has recorded calls itself.
void log_reports(const Workspace& workspace, const Run& run, const std::vector<ReportedUsage>& reports);

}  // namespace kslate::keystone
