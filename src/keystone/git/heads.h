#pragma once

#include "keystone/git/git.h"
#include "keystone/owners/directive.h"

namespace kslate::keystone {

/// Where a remote has a directive's branch and its target. Each is empty if it is not there.
struct Heads {
  /// Asks the remote, and brings the commits here.
  static Heads fetch(const Git& git, const Assignment& where) {
    const Git::Words found = git.fetch_refs(where.remote, {"refs/heads/" + where.branch, "refs/heads/" + where.target});
    return {found[0], found[1]};
  }

  std::string branch;
  std::string target;
};

}  // namespace kslate::keystone
