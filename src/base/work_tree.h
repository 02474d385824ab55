#pragma once

#include <filesystem>
#include <optional>

namespace kslate {

/// A work tree of a git repository. Both paths are canonical.
struct WorkTree {
  std::filesystem::path top;
  /// The git folder that all the repository's work trees share.
  std::filesystem::path shared;
};

/// The innermost work tree that holds `folder`, which need not exist. It starts no `git`, since hooks cannot afford to.
std::optional<WorkTree> work_tree_of(const std::filesystem::path& folder);

/// Has git ignore the path, which is relative to the top, in this clone alone.
void exclude_from_git(const WorkTree& tree, const std::filesystem::path& path);

/// If `folder` is in a work tree, keeps `git clean -xdf` from deleting it and `git add` from taking it.
void shield_from_git(const std::filesystem::path& folder);

}  // namespace kslate
