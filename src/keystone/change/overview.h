#pragma once

#include "keystone/change/look.h"

namespace kslate::keystone {

/// What one owner has of a change.
struct Milestone {
  std::string owner;
  /// `done`, `open`, `stale`, `failed` or `pending`.
  std::string state;
  std::string what;
  std::string record;
  std::string at;

  static void members(auto& self, auto&& visit) {
    visit("owner", self.owner);
    visit("state", self.state);
    visit("what", always(self.what));
    visit("record", self.record);
    visit("at", self.at);
  }
};

/// What a person can decide now.
struct Approval {
  /// `instructions` or `merge`.
  std::string of;
  std::string basis;

  static void members(auto& self, auto&& visit) {
    visit("of", self.of);
    visit("basis", self.basis);
  }
};

/// One review, whether or not it still counts.
struct PastReview {
  std::string record;
  std::string commit;
  std::string at;
  /// `passed`, `failed` or `unfinished`.
  std::string state;
  std::vector<Check> checks;

  static void members(auto& self, auto&& visit) {
    visit("record", self.record);
    visit("commit", self.commit);
    visit("at", self.at);
    visit("state", self.state);
    visit("checks", always(self.checks));
  }
};

/// One change from its goal to its merge, with all that an approval covers.
struct Overview {
  std::string id;
  std::string state;
  std::string instructions;
  Assignment where;
  std::string commit;
  /// For approving the instructions or, once they are approved, the merge.
  std::string basis;
  /// For sending it back or giving it up.
  std::string work_basis;
  /// The context pack that goes with the instructions: its `digest`, and its `record` and `items` unless it is gone.
  std::optional<Json> context;
  std::vector<Milestone> stages;
  std::vector<PastReview> reviews;
  Texts obstacles;
  Texts warnings;
  std::vector<Check> checks;
  std::vector<Finding> findings;
  std::optional<Approval> approval;
  std::vector<ChangedFile> files;
  Patch patch;

  static void members(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("state", self.state);
    visit("instructions", always(self.instructions));
    visit("", self.where);
    visit("commit", always(self.commit));
    visit("basis", self.basis);
    visit("work_basis", self.work_basis);
    visit("context", self.context);
    visit("stages", self.stages);
    visit("reviews", always(self.reviews));
    visit("obstacles", always(self.obstacles));
    visit("warnings", always(self.warnings));
    visit("checks", always(self.checks));
    visit("findings", always(self.findings));
    visit("approval", self.approval);
    visit("files", always(self.files));
    visit("diff", self.patch.text);
    visit("diff_truncated", self.patch.is_cut);
  }
};

Overview overview_of(const Workspace& workspace, const Look& look);

/// The review that a merge's own tree passed or failed; null if it has none.
const Review* review_of_tree(const Change& change, const std::string& tree);
/// Where the target was before the change's merge, which this repository must have.
std::string base_of_merge(const Git& git, const Change& change);

}  // namespace kslate::keystone
