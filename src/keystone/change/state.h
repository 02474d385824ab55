// What state a change is in. The command line, `keystone work` and Studio all ask here.
#pragma once

#include "keystone/change/change.h"
#include "keystone/git/diff.h"

namespace kslate::keystone {

/// What git, the settings and the other changes say of one.
struct Facts {
  /// Why the remote could not be asked.
  std::string outage;
  /// Where the remote has the branch and the target; empty if it has not.
  std::string head;
  std::string base;
  /// The branch's own tree, and what its merge would make of the target.
  std::string own_tree;
  MergedTree merged;
  /// What the merge would bring.
  Texts commits;
  std::vector<ChangedFile> files;
  /// By commit, the earlier one that it is a copy of, as after a rebase.
  std::map<std::string, std::string> originals;
  /// The branch has the last commit of the present run.
  bool holds_work = false;
  /// The files that the present run left uncommitted, and that still are.
  Texts uncommitted;
  Authors authors;
  /// The checks that the settings require, as records have them.
  Texts required;

  Candidate candidate() const { return {head, merged.tree, own_tree}; }
};

enum class Stage : uint8_t {
  kUnapproved,
  kWaiting,
  kQueued,
  kRunning,
  kDied,
  kFailed,
  kUnreachable,
  kUnpushed,
  kEmpty,
  kConflict,
  kChecking,
  kUnchecked,
  kCheckFailed,
  kBlocked,
  kReady,
  kPermitted,
  kMerging,
  kMerged,
  kClosed,
  kDropped,
};

std::string_view name_of(Stage stage);

struct Obstacle {
  Stage stage;
  std::string text;
};

struct State {
  bool may_land() const { return obstacles.empty(); }
  bool has(Stage other) const { return std::ranges::count(obstacles, other, &Obstacle::stage) > 0; }
  Texts obstacle_texts() const;
  /// The obstacles on one line or, with none, what may be done.
  std::string text() const;
  /// Throws unless it may.
  void require_may_land() const;

  /// That of the first obstacle, if there is one.
  Stage stage = Stage::kReady;
  std::vector<Obstacle> obstacles;
  /// What its approver should notice.
  Texts warnings;
  /// The checks have passed on the very tree that the merge would give.
  bool is_checked = false;
};

State state_of(const Change& change, const Facts& facts);

/// What `keystone work` does next for a change.
enum class Move : uint8_t { kNothing, kRun, kRunForChecks, kRunForConflict, kPush, kCheck };

/// `insists` says that a person has named the change, and so wants what failed to be tried again.
Move next_move(const Change& change, const Facts& facts, Stage stage, int64_t retries, bool insists);

}  // namespace kslate::keystone
