#pragma once

#include <optional>

#include "keystone/process.h"

namespace kslate::keystone {

/// The top of the work tree that holds the current folder.
std::filesystem::path work_tree();
/// That of the checkout to which it is linked, or its own.
std::filesystem::path main_work_tree();

/// The first digits of a commit's name, for messages.
std::string short_commit(std::string_view commit);

/// A repository, through the `git` program. A failure is a std::runtime_error in git's words.
class Git {
 public:
  explicit Git(std::filesystem::path folder) : folder_(std::move(folder)) {}

  Finished attempt(std::vector<std::string> words) const;
  /// Its output, less the last line break.
  std::string run(std::vector<std::string> words) const;
  std::vector<std::string> lines(std::vector<std::string> words) const;

  /// Each throws unless the name is safe to give to git as one.
  void check_branch_name(const std::string& branch) const;
  void check_remote(const std::string& remote) const;

  /// Empty if there is no such commit here.
  std::string commit_of(const std::string& revision) const;
  /// Where the branch is on the remote now; empty if it is not there.
  std::string remote_head(const std::string& remote, const std::string& branch) const;
  /// The same, with that commit brought here. It moves no ref.
  std::string fetch(const std::string& remote, const std::string& branch) const;
  /// False too if this repository lacks `ancestor`.
  bool is_ancestor(const std::string& ancestor, const std::string& commit) const;

 private:
  std::filesystem::path folder_;
};

/// What git said went wrong, on one line.
std::string complaint_of(const Finished& finished);

}  // namespace kslate::keystone
