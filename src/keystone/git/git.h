#pragma once

#include <optional>

#include "keystone/process.h"

namespace kslate::keystone {

/// The top of the work tree that holds the current folder.
std::filesystem::path work_tree();

/// The first digits of a commit's name, for messages.
std::string short_commit(std::string_view commit);

/// What merging two commits gives.
struct MergedTree {
  /// Empty if they conflict.
  std::string tree;
  std::vector<std::string> conflicts;
};

/// A repository, through the `git` program. A failure is a std::runtime_error in git's words.
class Git {
 public:
  using Words = std::vector<std::string>;
  using Environment = std::map<std::string, std::string>;

  explicit Git(std::filesystem::path folder, Environment environment = {})
      : folder_(std::move(folder)), environment_(std::move(environment)) {}

  const std::filesystem::path& folder() const { return folder_; }
  /// The same repository, with settings that hold for its commands and for the programs that they start.
  Git with_settings(const std::vector<std::pair<std::string, std::string>>& settings) const;
  const Environment& environment() const { return environment_; }

  Finished attempt(Words words, std::string input = {}) const;
  /// Its output, less the last line break.
  std::string run(Words words, std::string input = {}) const;
  /// The parts of its output that are not empty.
  Words lines(Words words, char separator = '\n') const;

  /// Each throws unless the name is safe to give to git as one.
  void check_branch_name(const std::string& branch) const;
  void check_remote(const std::string& remote) const;

  /// The git folder that all work trees share.
  std::filesystem::path shared_folder() const;
  /// The user as `NAME <EMAIL>` or, if git knows none, their login name.
  std::string identity() const;
  /// The remote's URLs, without passwords.
  std::string address_of(const std::string& remote) const;
  /// A setting under which the remote can be reached from another folder too, if its URL is a relative path.
  std::vector<std::pair<std::string, std::string>> anchoring_of(const std::string& remote) const;

  /// Empty if there is no such commit here.
  std::string commit_of(const std::string& revision) const;
  std::string tree_of(const std::string& commit) const;
  /// False too if this repository lacks `ancestor`.
  bool is_ancestor(const std::string& ancestor, const std::string& commit) const;
  /// The commits that `head` has and none of `known` has, oldest first.
  Words commits_of(const std::string& head, const Words& known) const;
  /// The files of the work tree that differ from its commit.
  Words dirty_files() const;

  /// Where the remote has those refs now, with their commits brought here; empty for one that is not there. It moves
  /// no ref.
  Words fetch_refs(const std::string& remote, const Words& refs) const;
  std::string fetch(const std::string& remote, const std::string& branch) const;
  /// Moves the remote's ref only if it is at `expected`, which is empty for a new one.
  Finished push(const std::string& remote, const std::string& commit, const std::string& ref,
                const std::string& expected) const;

  MergedTree merge(const std::string& base, const std::string& commit) const;
  /// Makes a commit in the user's name, which is signed if theirs are.
  std::string commit_tree(const std::string& tree, const Words& parents, const std::string& message) const;

 private:
  Words remote_heads(const std::string& remote, const Words& refs) const;

  std::filesystem::path folder_;
  Environment environment_;
};

/// What git said went wrong, on one line.
std::string complaint_of(const Finished& finished);

}  // namespace kslate::keystone
