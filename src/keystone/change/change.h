// One change, as the owners on its path have it.
#pragma once

#include "keystone/change/basis.h"
#include "keystone/owners/merge.h"
#include "keystone/owners/permit.h"
#include "keystone/reading.h"

namespace kslate::keystone {

/// The owners that a change passes through, in that order.
inline const Owners kPath{"goal", "planner", "dispatch", "run", "assurance", "identity", "ledger"};

/// For approving a directive.
Basis basis_of(const Goal& goal, const Directive& directive);

struct Change {
  /// The newest run of the text as it stands; null if there is none. A run that failed and changed nothing does not
  /// take the place of one that succeeded.
  const Run* present_run() const;
  /// The newest finished review of the commit that is no repeat; null if there is none.
  const Review* review_of(const std::string& commit) const;
  /// Null if there is none.
  const Review* review_named(const std::string& id) const;
  std::vector<Finding> findings() const;
  /// For granting the merge, with the branch at `head`.
  Basis basis(const std::string& head) const;

  /// `merged` or `failed`, if the spent permit has come to an outcome; else empty.
  std::string outcome() const;
  /// The permit is spent, and the merge may have happened.
  bool is_committed() const { return permit.state == "spent" && outcome() != "failed"; }

  Directive directive;
  Goal goal;
  /// Its step in a plan.
  std::optional<Step> step;
  std::vector<Run> runs;
  std::vector<Review> reviews;
  Permit permit;
  Merge merge;
};

/// Reads the stores of `kPath`.
Change read_change(Session& session, Directive directive);
/// In a session of its own.
Change read_change(const Workspace& workspace, std::string_view actor, const std::string& directive);

}  // namespace kslate::keystone
