#include <gtest/gtest.h>

#include "keystone/change/state.h"

namespace kslate::keystone {
namespace {

/// A change whose one run made the commit `c1`, which gives the tree `t1` on the target.
class ChangeState : public testing::Test {
 protected:
  void SetUp() override {
    change_.directive = {.id = "d",
                         .state = "open",
                         .digest = "text",
                         .where = {.remote = "origin", .branch = "b", .target = "main"},
                         .is_approved = true};
    run("c1");
    facts_.base = "base";
    facts_.files = {{"src/a.c"}};
    facts_.holds_work = true;
  }

  keystone::Run& run(const std::string& commit, int64_t status = 0, std::string_view cause = {}) {
    keystone::Run& made = change_.runs.emplace_back(keystone::Run{.id = "r", .directive = "d", .state = "finished"});
    made.start = {.directive_digest = change_.directive.digest, .cause = std::string(cause), .base = "base"};
    made.result.exit_status = status;
    if (commit.empty()) return made;
    made.result.commits = facts_.commits = {commit};
    facts_.head = commit;
    facts_.merged.tree = "t" + commit.substr(1);
    return made;
  }

  /// A check that begins with `!` fails.
  Review& review(const Texts& checks, bool is_repeat = false) {
    Review made{.id = "v",
                .subject = {.commit = facts_.head,
                            .run = "r",
                            .directive_digest = change_.directive.digest,
                            .required = facts_.required,
                            .tree = facts_.merged.tree,
                            .is_repeat = is_repeat}};
    Verdict verdict;
    for (const std::string& check : checks) {
      const bool fails = check.starts_with('!');
      verdict.checks.push_back({{.exit_status = fails ? 1 : 0}, check.substr(fails ? 1 : 0)});
    }
    made.verdict = verdict;
    return change_.reviews.emplace_back(made);
  }

  State state() const { return state_of(change_, facts_); }
  std::string_view stage() const { return name_of(state().stage); }
  Move move(bool insists = false) const { return next_move(change_, facts_, state().stage, 2, insists); }

  Change change_;
  Facts facts_;
};

TEST_F(ChangeState, IsReadyOnlyOnceItsCommitIsChecked) {
  EXPECT_EQ(stage(), "unchecked");
  review({"test"});
  EXPECT_EQ(stage(), "ready");
  EXPECT_TRUE(state().is_checked);
  run("c2");
  EXPECT_EQ(stage(), "unchecked");
}

TEST_F(ChangeState, NeedsItsChecksAgainOnATargetThatHasMoved) {
  review({"test", "lint"});
  const std::string basis = change_.basis("c1").text();
  facts_.merged.tree = "moved";
  EXPECT_EQ(stage(), "ready");
  EXPECT_FALSE(state().is_checked);
  review({"!test", "lint"}, true);
  EXPECT_EQ(stage(), "check_failed");
  facts_.merged.tree = "mended";
  EXPECT_EQ(stage(), "ready");
  EXPECT_FALSE(state().is_checked);
  review({"test", "lint"}, true);
  EXPECT_TRUE(state().is_checked);
  EXPECT_EQ(change_.basis("c1").text(), basis);
}

TEST_F(ChangeState, KeepsAFailedCheckUntilThatCheckPasses) {
  review({"!test"});
  review({"true"});
  EXPECT_EQ(stage(), "check_failed");
  run("c2");
  review({"true"});
  EXPECT_FALSE(state().may_land());
  review({"test"});
  EXPECT_EQ(stage(), "ready");
}

TEST_F(ChangeState, DropsAFailedCheckOnlyOnAPersonsWord) {
  review({"!typo", "test"}).withdrawn = {"typo"};
  EXPECT_EQ(stage(), "ready");
  facts_.required = {"typo"};
  EXPECT_EQ(stage(), "check_failed");
  review({"!typo"});
  facts_.required = {"lint"};
  EXPECT_EQ(state().text(), "a required check has not run on it: lint");
}

TEST_F(ChangeState, KeepsABlockingFindingThroughNewCommits) {
  review({"test"}).findings.push_back({.text = "It leaks.", .is_blocking = true});
  run("c2");
  review({"test"});
  EXPECT_EQ(stage(), "blocked");
  change_.reviews.front().findings.front().resolution = "It is freed later.";
  EXPECT_EQ(stage(), "ready");
}

TEST_F(ChangeState, HoldsOnlyItsOwnWorkAndAllOfIt) {
  review({"test"});
  facts_.commits = {"c0", "c1"};
  EXPECT_EQ(stage(), "ready");
  change_.runs.back().result.inherited = {"c0"};
  EXPECT_EQ(stage(), "blocked");
  facts_.authors.of_commits["c0"] = "d";
  EXPECT_EQ(stage(), "ready");
  facts_.authors.of_commits["c0"] = "other";
  EXPECT_EQ(stage(), "blocked");
  facts_.commits = {"c1"};
  facts_.uncommitted = {"forgotten.c"};
  EXPECT_EQ(stage(), "blocked");
  facts_.holds_work = false;
  EXPECT_EQ(stage(), "unpushed");
}

TEST_F(ChangeState, IsNoMergeIfItIsEmptyOrConflicts) {
  review({"test"});
  facts_.files.clear();
  EXPECT_EQ(stage(), "empty");
  facts_.merged = {"", {"src/a.c"}};
  EXPECT_EQ(stage(), "conflict");
  EXPECT_EQ(move(), Move::kNothing);
  facts_.base = "moved";
  EXPECT_EQ(move(), Move::kRunForConflict);
}

TEST_F(ChangeState, DoesNotLandWhatAFailedRunAdded) {
  review({"test"});
  run("", 1);
  EXPECT_EQ(stage(), "ready");
  run("c2", 1);
  review({"test"});
  EXPECT_EQ(stage(), "failed");
  EXPECT_EQ(move(), Move::kNothing);
  EXPECT_EQ(move(true), Move::kRun);
}

TEST_F(ChangeState, GoesBackToItsAgentASetNumberOfTimes) {
  review({"!test"});
  for (int retries = 0; retries < 2; ++retries) {
    EXPECT_EQ(move(), Move::kRunForChecks);
    run("", 0, kForChecks);
  }
  EXPECT_EQ(move(), Move::kNothing);
  change_.directive.digest = "reworked";
  EXPECT_EQ(stage(), "queued");
  run("c2");
  review({"!test"});
  EXPECT_EQ(move(), Move::kRunForChecks);
}

TEST(Checks, NameTheFilesThatTheyRun) {
  const Texts paths{"check.sh", "tests/a.py", "Makefile", "src/a.c", "my script"};
  const std::vector<std::pair<std::string, Texts>> cases{{"sh ./check.sh", {"check.sh"}},
                                                         {"pytest tests/ -q", {"tests/a.py"}},
                                                         {"pytest tests/a.py::one", {"tests/a.py"}},
                                                         {"cd tests&&python a.py", {"tests/a.py"}},
                                                         {"cc src/*.c", {"src/a.c"}},
                                                         {"make test", {"Makefile"}},
                                                         {"sh 'my script'", {"my script"}},
                                                         {"cargo test", {}}};
  for (const auto& [check, named] : cases) EXPECT_EQ(files_named_by(check, paths), named) << check;
}

}  // namespace
}  // namespace kslate::keystone
