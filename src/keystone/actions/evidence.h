// What is published of each merge, under a git ref of its own, so that any clone can audit the target.
#pragma once

#include <set>

#include "keystone/change/change.h"

namespace kslate::keystone {

inline constexpr const char* kEvidenceRef = "refs/keystone/evidence";

struct CheckEvidence {
  std::string command;
  bool passed = false;

  static void members(auto& self, auto&& visit) {
    visit("command", self.command);
    visit("passed", always(self.passed));
  }
};

/// It holds what people wrote and approved, and nothing that an agent or a check printed.
struct Evidence {
  std::string directive;
  std::string goal;
  std::string purpose;
  std::string instructions;
  Texts reworks;
  std::string instructions_approved_by;
  std::string agent;
  std::vector<CheckEvidence> checks;
  std::string approver;
  std::string approved_at;
  std::string target;
  /// The merge took the target from `base` to `merge_commit`, by bringing in `commit`.
  std::string base;
  std::string commit;
  std::string merge_commit;
  /// The tree that the checks saw; empty if the review does not say.
  std::string tree;
  /// Which clone has its records.
  std::string clone;
  /// Of the rows in the owners' stores.
  std::map<std::string, std::string> digests;
  /// The stores' anchors when it was published. They cover the outcome too, and a merge that has no message of ours.
  Texts heads;

  static void members(auto& self, auto&& visit) {
    visit("directive", self.directive);
    visit("goal", self.goal);
    visit("purpose", self.purpose);
    visit("instructions", self.instructions);
    visit("reworks", self.reworks);
    visit("instructions_approved_by", self.instructions_approved_by);
    visit("agent", self.agent);
    visit("checks", self.checks);
    visit("approver", self.approver);
    visit("approved_at", self.approved_at);
    visit("target", self.target);
    visit("base", self.base);
    visit("commit", self.commit);
    visit("merge_commit", self.merge_commit);
    visit("tree", self.tree);
    visit("clone", self.clone);
    visit("digests", self.digests);
    visit("heads", self.heads);
  }
};

/// What a remote has published, joined with what this clone's stores and settings have besides.
struct Dossier {
  /// Where the evidence ref is; empty if the remote has none.
  std::string commit;
  /// By target, the commit after which it is audited.
  std::map<std::string, std::string> starts;
  /// By merge commit.
  std::map<std::string, Evidence> merges;
  /// By file name, what is not yet published.
  std::map<std::string, Json> unpublished;
  /// The merge commits of which this clone's Ledger has a record.
  std::set<std::string> in_ledger;
  /// The directives whose merge has begun there, and has no outcome.
  std::vector<std::string> unfinished;
};

/// The workspace need not exist.
Dossier read_dossier(const Workspace& workspace, const std::string& remote);

/// The evidence as this clone last published it. It needs no remote.
std::map<std::string, Evidence> last_published(const Git& git);

/// Publishes every merge into that remote that is not yet.
void publish_evidence(const Workspace& workspace, const std::string& remote);

}  // namespace kslate::keystone
