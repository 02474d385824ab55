// What differs between two trees. Neither tree's attributes, nor its settings for submodules, can hide any of it.
#pragma once

#include "keystone/git/git.h"

namespace kslate::keystone {

struct ChangedFile {
  std::string path;
  /// `added`, `changed` or `removed`.
  std::string status;
  /// `binary`, `link`, `submodule` or `executable`; empty for plain text.
  std::string kind;
  int64_t added = 0;
  int64_t removed = 0;

  static void members(auto& self, auto&& visit) {
    visit("path", self.path);
    visit("status", self.status);
    visit("kind", self.kind);
    visit("added", self.added);
    visit("removed", self.removed);
  }
};

std::vector<ChangedFile> changed_files(const Git& git, const std::string& from, const std::string& to);

struct Patch {
  std::string text;
  /// The longest files' parts are cut short, so that every file has some room.
  bool is_cut = false;
};

/// A binary file gets one line.
Patch patch_between(const Git& git, const std::string& from, const std::string& to);

}  // namespace kslate::keystone
