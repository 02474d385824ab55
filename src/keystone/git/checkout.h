#pragma once

#include "keystone/git/git.h"

namespace kslate::keystone {

/// A repository of its own that has one commit checked out whole, with its submodules and large files, whatever kind of
/// clone it borrows its objects from. It is removed with this object.
class Checkout {
 public:
  /// Replaces what is in `folder`. Throws if any part of the tree cannot be had.
  Checkout(const Git& source, const std::string& remote, const std::string& commit, std::filesystem::path folder);
  Checkout(const Checkout&) = delete;
  Checkout& operator=(const Checkout&) = delete;
  ~Checkout();

  const std::filesystem::path& folder() const { return folder_; }

 private:
  explicit Checkout(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::filesystem::path folder_;
};

/// Checks out the submodules of a work tree. Throws unless all are there.
void fill_submodules(const Git& tree);

}  // namespace kslate::keystone
