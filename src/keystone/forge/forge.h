#pragma once

#include <memory>

#include "keystone/owners/merge.h"
#include "keystone/owners/permit.h"
#include "keystone/workspace.h"

namespace kslate::keystone {

/// What a forge said to an attempt to merge.
struct ForgeAnswer {
  /// kImpossible: it has not merged and never will. kUnsettled: another attempt is safe, and may do it.
  enum Kind { kMerged, kImpossible, kUnsettled };

  Kind kind = kUnsettled;
  std::string message;
  std::string merge_commit;
};

/// Where one exact merge happens. A forge that cannot be asked is a std::runtime_error.
class Forge {
 public:
  virtual ~Forge() = default;

  /// Finds, before the permit is spent, what would stop the merge, and throws it. Returns the settings that name this
  /// forge from then on.
  virtual ForgeSettings prepare() = 0;
  /// The commit by which the target took the reviewed one in; empty if it has not.
  virtual std::string find_merge() = 0;
  /// Merges the reviewed commit and no other into the target, which is at `base`, to give `tree`. If the merge
  /// makes a commit of its own, its message ends with `trailers`.
  virtual ForgeAnswer merge(const std::string& base, const std::string& tree, const std::string& trailers) = 0;
};

std::unique_ptr<Forge> open_forge(const Workspace& workspace, const Permit& permit, const ForgeSettings& settings);

std::unique_ptr<Forge> github_forge(const Action& action, const ForgeSettings& settings);

/// A merge commit that Keystone made, by its message.
struct MarkedMerge {
  std::string commit;
  std::string directive;
  /// Empty if the message does not say.
  std::string clone;
};

/// Those on the remotes' branches, as this clone last saw them.
std::vector<MarkedMerge> marked_merges(const Git& git);

}  // namespace kslate::keystone
