#pragma once

#include "keystone/record.h"

namespace kslate::keystone {

using Texts = std::vector<std::string>;

/// How a program ended, and the end of what it printed.
struct Output {
  bool succeeded() const { return exit_status == 0 && failure.empty(); }
  /// As in `exit status 3`.
  std::string ending() const;

  /// Nothing if Keystone was killed first.
  std::optional<int64_t> exit_status;
  std::string output;
  bool is_truncated = false;
  /// Why it failed, where the status does not say.
  std::string failure;

  static void members(auto& self, auto&& visit) {
    visit("exit_status", self.exit_status);
    visit("output", always(self.output));
    visit("output_truncated", self.is_truncated);
    visit("failure", self.failure);
  }
};

/// Why `keystone work` ran an agent again by itself.
inline constexpr std::string_view kForChecks = "checks";
inline constexpr std::string_view kForConflict = "conflict";

struct RunStart {
  std::string goal;
  std::string directive_digest;
  Texts command;
  /// As the settings name it, if `keystone work` started it.
  std::string agent;
  std::string cause;
  /// The commits that were there before, and so are not the run's own.
  Texts known_commits;
  /// Those of them that the directive's own branch was at.
  Texts branch_commits;
  /// Where the remote had the target and the branch, if `keystone work` started it.
  std::string base;
  std::string pushed;
  /// The work tree, and its files that somebody else had left uncommitted.
  std::string folder;
  Texts dirty;
  /// What the goal's budget holds back for it while it runs.
  Json reserved_cost;
  int64_t attempt = 1;
  std::string user;
  std::string host;
  int64_t pid = 0;
  std::string workspace;

  static void members(auto& self, auto&& visit) {
    visit("goal", self.goal);
    visit("directive_digest", self.directive_digest);
    visit("command", self.command);
    visit("agent", self.agent);
    visit("cause", self.cause);
    visit("known_commits", self.known_commits);
    visit("branch_commits", self.branch_commits);
    visit("base", self.base);
    visit("pushed", self.pushed);
    visit("folder", self.folder);
    visit("dirty", self.dirty);
    visit("reserved_cost", self.reserved_cost);
    visit("attempt", self.attempt);
    visit("user", self.user);
    visit("host", self.host);
    visit("pid", self.pid);
    visit("workspace", self.workspace);
  }
};

struct RunResult : Output {
  /// The newest commit of its work; empty if there is none.
  std::string head;
  Texts commits;
  /// The commits that were there for it to build on, and that are neither the target's nor its branch's.
  Texts inherited;
  /// The files that it changed and did not commit.
  Texts uncommitted;
  /// The files of `RunStart::dirty` that it committed.
  Texts swept;

  static void members(auto& self, auto&& visit) {
    Output::members(self, visit);
    visit("head", always(self.head));
    visit("commits", always(self.commits));
    visit("inherited", self.inherited);
    visit("uncommitted", self.uncommitted);
    visit("swept", self.swept);
  }
};

struct Run {
  /// `is_gone` says that no process is running it.
  static Run of(Record record, bool is_gone);

  bool succeeded() const { return state == "finished" && result.succeeded(); }

  std::string id;
  std::string directive;
  /// `running`, `finished` or `died`.
  std::string state;
  bool is_redacted = false;
  RunStart start;
  /// Of its last attempt; empty until that has ended.
  RunResult result;
  Record record;
};

/// Which directive's run first made each commit, and last left each file uncommitted.
struct Authors {
  explicit Authors(std::vector<Run> runs = {});

  std::map<std::string, std::string> of_commits;
  /// Those commits, in the order in which they were recorded.
  Texts commits;
  /// By absolute path.
  std::map<std::string, std::string> of_files;
};

/// The command as a person would type it.
std::string command_text(const Texts& command);

}  // namespace kslate::keystone
