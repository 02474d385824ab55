// What ledger does.
#pragma once

#include "keystone/change/look.h"
#include "keystone/running/job.h"

namespace kslate::keystone {

struct MergeOrder {
  std::string directive;
  /// If given, the permit must be for this commit.
  std::optional<std::string> commit;
  /// Without one, as last proposed, or else git.
  std::optional<ForgeSettings> forge;
  /// Takes the output of checks that run again.
  Echo echo;
};

/// Looks at a change and, if nothing else stands in its way, first has its checks pass or fail on the tree that its
/// merge would give now.
Look look_and_check(const Workspace& workspace, std::string_view actor, const std::string& directive, const Echo& echo);

struct Merged {
  /// What went wrong after the merge, in words.
  Texts remarks() const;

  Merge merge;
  /// Why its evidence is not published.
  std::string unpublished;
  /// The checks that fail on the merge, if the forge made it on another target than the one that was checked.
  Texts failed_checks;
};

/// Spends the permit, merges, and publishes the evidence. A repeat finishes what is left. Throws while the outcome is
/// open.
Merged merge_change(const Workspace& workspace, const MergeOrder& order);

/// Gives up a spent permit's merge, unless it has happened.
Merge abandon(const Workspace& workspace, const std::string& directive, const std::string& reason);

}  // namespace kslate::keystone
