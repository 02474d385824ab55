#pragma once

#include <map>
#include <set>
#include <string>

namespace kslate::agents {

/// Learns from the kernel which of some files may have changed, so that nobody has to look at them all.
class Watcher {
 public:
  Watcher();
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

  /// Watches a path, which need not exist. Returns false if it was watched already.
  bool watch(const std::string& path);
  /// The watched paths that may have changed since the last call.
  std::set<std::string> take_changed();

 private:
  void watch_folders_of(const std::string& path);
  void note_event(int watch, unsigned mask, const char* name, std::set<std::string>& changed);

  int descriptor_;
  std::set<std::string> paths_;
  /// Paths for which the kernel had no room. They always count as changed.
  std::set<std::string> unwatched_;
  std::set<std::string> folders_;
  std::map<int, std::string> folder_of_watch_;
};

}  // namespace kslate::agents
