// What run does.
#pragma once

#include "keystone/reading.h"
#include "keystone/running/job.h"

namespace kslate::keystone {

/// How `keystone work` runs an agent in a work tree of its own.
struct OwnTree {
  std::filesystem::path folder;
  Git::Environment environment;
  /// Only its agent, cause, base and pushed are used.
  RunStart start;
  /// Among how many runs the goal's remaining cost is shared.
  int64_t budget_shares = 1;
  /// Returns what the agent is told after the instructions.
  std::function<std::string()> before;
  /// It is called if the agent succeeded. The run fails if either throws.
  std::function<void()> after;
};

struct RunOrder {
  std::string id;
  std::string directive;
  Texts command;
  int64_t limit_seconds = 0;
  Echo echo;
  /// Without one, the agent runs in the current folder.
  std::optional<OwnTree> tree;
};

struct Ran {
  Run run;
  /// False if it had finished already, and so was not run again.
  bool is_new = false;
};

Ran run_agent(const Workspace& workspace, const RunOrder& order);

/// Records the runs that have died, with what they printed and committed: those of one directive, or all.
std::vector<Run> reap(const Workspace& workspace, const std::string& directive = {});

}  // namespace kslate::keystone
