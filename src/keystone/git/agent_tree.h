#pragma once

#include "keystone/owners/directive.h"
#include "keystone/workspace.h"

namespace kslate::keystone {

/// The work tree in which `keystone work` runs a directive's agents. Only one process at a time may use it, and each
/// step can be repeated after a kill.
class AgentTree {
 public:
  AgentTree(const Workspace& workspace, const Directive& directive);

  const std::filesystem::path& folder() const { return git_.folder(); }
  /// What a program needs to reach the remote from there.
  Git::Environment environment() const;

  /// Makes it unless it is there: from the local branch, or else from `start`.
  void make(const std::string& start) const;
  /// Merges those commits into its branch, as far as the first conflict, which is left for the agent.
  void bring_up_to_date(const std::string& pushed, const std::string& base) const;
  /// The files that such a merge left in conflict. `base` is the target's commit.
  std::vector<std::string> conflicts(const std::string& base) const;
  /// Where its branch is.
  std::string tip() const { return git_.commit_of("refs/heads/" + where_.branch); }
  /// Commits all that is there. Throws if that holds a conflict's marks, or a secret of the environment.
  /// `start` is where the branch was before the agent ran.
  void commit_work(const std::string& base, const std::string& start) const;

  /// What is uncommitted is first saved on the local branch. That branch goes too if it is at `merged`.
  void remove(const std::string& merged = {}) const;

 private:
  bool exists() const;
  void commit_all() const;
  void remove_locks() const;
  Finished merge(const std::string& commit) const;
  std::vector<std::string> marked_files(const std::string& base) const;
  /// The mask of a secret that the work holds and the target does not; empty if there is none.
  std::string leaked_secret(const std::string& base) const;

  Workspace workspace_;
  Assignment where_;
  std::string message_;
  Git git_;
  /// It exists once the tree is whole.
  std::filesystem::path mark_;
};

}  // namespace kslate::keystone
