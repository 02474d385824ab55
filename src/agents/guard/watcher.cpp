#include "agents/guard/watcher.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace kslate::agents {
namespace {

// A file counts as changed when its writer closes it, so that nobody is shown it half-written.
constexpr unsigned kEvents = IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR;

/// The range of the paths that are below `folder`.
auto below(const std::set<std::string>& paths, const std::string& folder) {
  return std::pair(paths.lower_bound(folder + '/'), paths.lower_bound(folder + char{'/' + 1}));
}

}  // namespace

Watcher::Watcher() : descriptor_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

Watcher::~Watcher() { close(descriptor_); }

bool Watcher::watch(const std::string& path) {
  if (!paths_.insert(path).second) return false;
  watch_folders_of(path);
  return true;
}

/// Every folder on the way is watched, since any of them can be moved or made again.
void Watcher::watch_folders_of(const std::string& path) {
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    const std::string folder = path.substr(0, end);
    if (folders_.contains(folder)) continue;
    const int watch = inotify_add_watch(descriptor_, folder.c_str(), kEvents);
    if (watch >= 0) {
      folders_.insert(folder);
      folder_of_watch_[watch] = folder;
    } else if (errno != ENOENT && errno != ENOTDIR && errno != EACCES) {
      unwatched_.insert(path);
    }
  }
}

void Watcher::note_event(int watch, unsigned mask, const char* name, std::set<std::string>& changed) {
  if ((mask & IN_Q_OVERFLOW) != 0) {
    changed = paths_;
    folders_.clear();
  }
  const auto folder = folder_of_watch_.find(watch);
  if (folder == folder_of_watch_.end()) return;
  if ((mask & IN_IGNORED) != 0) {
    folder_of_watch_.erase(folder);
    return;
  }
  const std::string path = folder->second + '/' + name;
  if (paths_.contains(path)) changed.insert(path);
  const auto [first, last] = below(paths_, path);
  changed.insert(first, last);
  const auto [first_folder, last_folder] = below(folders_, path);
  folders_.erase(first_folder, last_folder);
  folders_.erase(path);
}

std::set<std::string> Watcher::take_changed() {
  std::set<std::string> changed = unwatched_;
  alignas(inotify_event) std::array<char, 16 << 10> block{};
  for (ssize_t count = 0; (count = read(descriptor_, block.data(), block.size())) > 0;) {
    for (const char* next = block.data(); next < block.data() + count;) {
      inotify_event event{};
      std::memcpy(&event, next, sizeof event);
      note_event(event.wd, event.mask, event.len > 0 ? next + sizeof event : "", changed);
      next += sizeof event + event.len;
    }
  }
  for (const std::string& path : changed) watch_folders_of(path);
  return changed;
}

}  // namespace kslate::agents
