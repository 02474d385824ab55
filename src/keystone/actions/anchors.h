// An anchor is a store's head on one line, which a merge puts into git. A store that no longer extends it has been
// rewritten since.
#pragma once

#include <set>

#include "keystone/session.h"

namespace kslate::keystone {

inline constexpr const char* kAnchorTrailer = "Keystone-Head";

/// One for each store that has rows: its owner, and the lines of its head. Throws if a store that a merge rests on
/// gives no head. No session may be open.
std::vector<std::string> take_anchors(const Workspace& workspace);

/// The lines by which a commit's message names this clone and anchors its stores.
std::string anchor_trailers(const Workspace& workspace);

struct Anchor {
  std::string text;
  std::string merge_commit;
};

struct AnchorCheck {
  /// The merges whose anchors are all of stores that this clone has, and the others.
  std::set<std::string> checked;
  std::set<std::string> elsewhere;
  std::vector<std::string> problems;
};

/// Checks that the workspace's stores extend the anchors, which come oldest first, and have lost no row. The workspace
/// need not exist.
/// `in_ledger` has the merges of which its Ledger has a record.
AnchorCheck check_anchors(const Workspace& workspace, const std::vector<Anchor>& anchors,
                          const std::set<std::string>& in_ledger);

}  // namespace kslate::keystone
