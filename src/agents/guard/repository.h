#pragma once

#include "agents/project/project.h"

namespace kslate::agents {

/// A file of one of a project's work trees.
struct Place {
  /// Absolute and canonical.
  std::string path() const { return tree + '/' + relative; }

  std::string tree;
  std::string relative;
};

/// Says which files the guard looks after. The threads that call it must outlive it.
class Repository {
 public:
  explicit Repository(std::filesystem::path shared_git_folder);
  ~Repository();

  /// The project's work tree that holds the folder; empty if there is none.
  std::string tree_of(const std::filesystem::path& folder) const;
  /// Leaves out folders, what git ignores, what is outside the work trees, and repeats.
  std::vector<Place> places_of(const std::vector<std::string>& paths);
  /// The place of a path that `places_of` gave.
  Place place_of(const std::string& path) const;

 private:
  class IgnoreChecker;

  bool is_ignored(const std::filesystem::path& path, const WorkTree& innermost);

  std::filesystem::path shared_;
  std::map<std::filesystem::path, std::unique_ptr<IgnoreChecker>> checkers_;
};

}  // namespace kslate::agents
