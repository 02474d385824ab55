#pragma once

#include <memory>

#include "base/file.h"
#include "base/process.h"
#include "keystone/owners.h"

namespace kslate::keystone {

/// A repository's `.keystone` folder.
class Workspace {
 public:
  /// That of the repository in the current folder, which its linked work trees share; or KEYSTONE_DIR.
  static Workspace locate();
  /// The same, but it throws unless `keystone init` has run.
  static Workspace open();

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path repository() const { return folder_.parent_path(); }
  std::filesystem::path folder_of(std::string_view owner) const { return folder_ / owner; }

  /// Empty if the owner's store is in its folder.
  std::string gateway_of(std::string_view owner) const;
  void point_at_gateway(std::string_view owner, const std::string& url) const;
  bool has_local_store(std::string_view owner) const;

  /// Marks a record as being worked on until the result goes or its process dies. Null if another process has it.
  std::unique_ptr<File> try_occupy(const std::string& record) const;
  /// Waits for it.
  std::unique_ptr<File> occupy(const std::string& record) const;
  bool is_occupied(const std::string& record) const;

 private:
  explicit Workspace(std::filesystem::path folder) : folder_(std::move(folder)) {}
  std::filesystem::path mark_of(const std::string& record) const;
  std::unique_ptr<File> open_mark(const std::string& record) const;

  std::filesystem::path folder_;
};

}  // namespace kslate::keystone
