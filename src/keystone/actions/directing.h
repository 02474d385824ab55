// What goal, planner and dispatch do.
#pragma once

#include "keystone/change/change.h"

namespace kslate::keystone {

Goal create_goal(const Workspace& workspace, const std::string& id, const std::string& purpose);

/// `cites` are besides the goal.
Record create_plan(Session& session, const std::string& id, const std::string& goal, const Json& graph,
                   Citations cites = {});
Record start_plan(Session& session, const std::string& id, const std::string& plan);

/// An empty remote or target is the repository's own. `content.context` is a pack's id or digest.
Directive create_directive(const Workspace& workspace, const std::string& id, Content content, Assignment where);
/// It keeps its pack unless `content` names one. Any change voids its approval.
Directive replace_content(const Workspace& workspace, const Directive& as_seen, Content content);

Directive approve(const Workspace& workspace, const std::string& directive, const std::string& basis);
/// For a text that the approver has just written.
Directive approve_as_written(const Workspace& workspace, const Directive& directive);

/// Throws if its merge is under way or done.
Directive drop(const Workspace& workspace, const std::string& directive, const std::string& reason);

}  // namespace kslate::keystone
