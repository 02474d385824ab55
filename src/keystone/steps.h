#pragma once

#include "keystone/session.h"
#include "policy/node.h"

// Graphs of steps, and how far a run of one has come.
namespace kslate::keystone {

/// `{steps: [{name, needs, checkpoint, signoff, description}]}`. Throws ConfigError, also for a cycle.
Json load_graph(const SourceFile& file);

/// The run's steps, each with its `state` (`done`, `ready`, `held` or `waiting`) and what it `waits_for`.
Json::Array progress_of(Session& session, const Record& plan_run);

/// One of those. Throws if there is no such step.
Json step_of(Session& session, const Record& plan_run, const std::string& name);

/// Throws, with what it waits for, unless the step is ready or done.
void require_released(const Json& step);

}  // namespace kslate::keystone
