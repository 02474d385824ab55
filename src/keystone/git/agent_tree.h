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
  void bring_up_to_date(const std::vector<std::string>& commits) const;
  /// The files that such a merge left in conflict. `base` is the target's commit.
  std::vector<std::string> conflicts(const std::string& base) const;
  /// Commits all that is there. Throws if that holds a conflict's marks, or a secret of the environment.
  void commit_work(const std::string& base) const;

  /// What is uncommitted is first saved on the local branch. That branch goes too if it is at `merged`.
  void remove(const std::string& merged = {}) const;

 private:
  bool exists() const;
  void commit_all() const;
  void require_no_secret(const std::string& base) const;

  Workspace workspace_;
  Assignment where_;
  std::string message_;
  Git git_;
  /// It exists once the tree is whole.
  std::filesystem::path mark_;
};

}  // namespace kslate::keystone
