#pragma once

#include "keystone/owners/run.h"

namespace kslate::keystone {

struct Subject {
  /// The required checks, and then the others.
  Texts all_checks() const;

  std::string commit;
  std::string branch;
  std::string run;
  std::string directive_digest;
  Texts checks;
  /// The checks that the repository's settings required.
  Texts required;
  /// The checks saw `tree`, which merging `commit` into `base` gives. If both are empty, they saw the commit's own.
  std::string base;
  std::string tree;
  /// It runs the checks of the commit's reviews again, since the target has moved.
  bool is_repeat = false;

  static void members(auto& self, auto&& visit) {
    visit("commit", self.commit);
    visit("branch", self.branch);
    visit("run", self.run);
    visit("directive_digest", self.directive_digest);
    visit("checks", self.checks);
    visit("required", self.required);
    visit("base", self.base);
    visit("tree", self.tree);
    visit("repeat", self.is_repeat);
  }
};

struct Check : Output {
  std::string command;

  static void members(auto& self, auto&& visit) {
    Output::members(self, visit);
    visit("command", self.command);
  }
};

struct Verdict {
  std::string commit;
  bool passed = false;
  std::vector<Check> checks;

  static void members(auto& self, auto&& visit) {
    visit("commit", self.commit);
    visit("passed", always(self.passed));
    visit("checks", self.checks);
  }
};

struct Finding {
  bool blocks() const { return is_blocking && resolution.empty(); }

  std::string review;
  int64_t number = 0;
  std::string text;
  bool is_blocking = false;
  std::string resolution;

  static void members(auto& self, auto&& visit) {
    visit("review", self.review);
    visit("number", self.number);
    visit("text", self.text);
    visit("blocking", always(self.is_blocking));
    visit("resolution", self.resolution);
  }
};

/// A person's word that a finding, or a check that failed, no longer stands.
struct Resolution {
  std::optional<int64_t> finding;
  std::string check;
  std::string text;
  std::string by;

  static void members(auto& self, auto&& visit) {
    visit("finding", self.finding);
    visit("check", self.check);
    visit("text", self.text);
    visit("by", self.by);
  }
};

struct Review {
  /// A redacted entry is null.
  static Review of(Record record, const Json::Array& findings, const Json::Array& resolutions);

  bool passed() const { return verdict && verdict->passed; }

  std::string id;
  Subject subject;
  /// Nothing until its checks have finished.
  std::optional<Verdict> verdict;
  std::vector<Finding> findings;
  /// The checks that a person has withdrawn.
  Texts withdrawn;
  bool is_running = false;
  Record record;
};

/// A commit, and the tree that its merge would give.
struct Candidate {
  std::string commit;
  std::string tree;
  /// The commit's own tree.
  std::string own_tree;
};

/// The last word of one check on a change.
struct Standing {
  const Review* review;
  const Check* check;
  /// It is of the candidate's commit, and of its tree.
  bool is_of_commit;
  bool is_of_tree;
};

/// For each check that still counts, its last result. One that the settings no longer require does not count, nor does
/// one that was withdrawn. A repeat on a tree that this commit no longer gives is passed over.
std::vector<Standing> standings(const std::vector<Review>& reviews, const Candidate& candidate, const Texts& required);

/// The checks that must pass on the candidate: the required ones, those that have run on its commit, and those that
/// have failed and not passed since.
Texts due_checks(const std::vector<Standing>& standings, const Texts& required);

/// Whether each of those has passed on the candidate's tree.
bool is_checked(const std::vector<Standing>& standings, const Texts& required);

/// The paths that the check's command names, or that its program reads its steps from.
Texts files_named_by(const std::string& check, const Texts& paths);

}  // namespace kslate::keystone
