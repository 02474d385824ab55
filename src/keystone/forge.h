#pragma once

#include <memory>

#include "json/json.h"
#include "keystone/git.h"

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
  virtual Json prepare() = 0;
  /// The commit by which the target took the reviewed one in; empty if it has not.
  virtual std::string find_merge() = 0;
  /// Merges the reviewed commit and no other, unless that is done.
  virtual ForgeAnswer merge() = 0;
};

/// `action` is a permit's value, and `settings` are `{kind: git}` or `{kind: github, api, repository, method, pull}`.
std::unique_ptr<Forge> open_forge(const Git& git, const Json& action, const Json& settings);

std::unique_ptr<Forge> github_forge(const Json& action, const Json& settings);

}  // namespace kslate::keystone
