#pragma once

#include "keystone/actions/anchors.h"
#include "keystone/actions/evidence.h"

namespace kslate::keystone {

struct Commit {
  /// As in `3fa91c2e07d4 by NAME: SUBJECT`.
  std::string text() const;

  std::string commit;
  std::string author;
  std::string subject;

  static void members(auto& self, auto&& visit) {
    visit("commit", self.commit);
    visit("author", self.author);
    visit("subject", self.subject);
  }
};

/// One target's commits since its start, against the evidence.
struct Audit {
  std::string target;
  std::string since;
  std::string head;
  /// By commit, the approved merge that brought it.
  std::map<std::string, std::string> approved;
  /// Oldest first.
  std::vector<Commit> unapproved;
  Texts problems;
  /// Those of the approved merges, from their messages and their evidence.
  std::vector<Anchor> anchors;
};

/// `since` takes the place of each target's own start, unless it is empty. A shallow clone is deepened if need be.
std::vector<Audit> audit_targets(const Git& git, const std::string& remote, const Dossier& dossier,
                                 const std::string& since);

}  // namespace kslate::keystone
