#pragma once

#include <memory>

#include "base/file.h"
#include "keystone/git/git.h"
#include "keystone/owners.h"

namespace kslate::keystone {

/// The folder of a repository's stores. It is in the git folder, where `git clean` never looks.
class Workspace {
 public:
  /// That of the repository in the current folder, which its linked work trees share; or KEYSTONE_DIR. Stores in the
  /// work tree's `.keystone` are moved there.
  static Workspace locate();
  /// The same, but it throws unless `keystone init` has run.
  static Workspace open();

  bool exists() const { return std::filesystem::is_directory(folder_); }
  /// Makes the folder, and keeps it safe from git. `.keystone` in the main work tree is a link to it.
  void create() const;

  const std::filesystem::path& folder() const { return folder_; }
  Git git() const { return Git(repository_); }
  std::filesystem::path folder_of(std::string_view owner) const { return folder_ / owner; }
  /// Tells this clone from others, and says nothing of where it is.
  std::string clone_id() const;
  /// A place for a work tree that stands for a record. It is outside the repository, whose own tools would find it.
  std::filesystem::path tree_for(const std::string& record) const;

  /// Empty if the owner's store is in its folder.
  std::string gateway_of(std::string_view owner) const;
  void point_at_gateway(std::string_view owner, const std::string& url) const;
  bool has_local_store(std::string_view owner) const;

  /// Marks something as being worked on until the result goes or its process dies. Null if another process has it.
  std::unique_ptr<File> try_occupy(const std::string& name) const;
  /// Waits for it.
  std::unique_ptr<File> occupy(const std::string& name) const;
  bool is_occupied(const std::string& name) const;
  /// The file whose lock is that mark.
  std::filesystem::path mark_of(const std::string& name) const;

 private:
  Workspace(std::filesystem::path folder, std::filesystem::path repository)
      : folder_(std::move(folder)), repository_(std::move(repository)) {}
  Workspace with_old_stores_moved() const;
  std::unique_ptr<File> open_mark(const std::string& name) const;

  std::filesystem::path folder_;
  std::filesystem::path repository_;
};

}  // namespace kslate::keystone
