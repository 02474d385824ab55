#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace kslate {

/// A shim under SQLite that knows which bytes of one folder's files have been synced, and can fail writes and syncs.
/// Only one may exist at a time.
class FaultyDisk {
 public:
  enum class Operation { kWrite, kSync };
  /// Called before each operation on a file, one at a time. It returns SQLite's result; anything but 0 fails it.
  using Hook = std::function<int(Operation, const std::string& file)>;

  /// What the folder holds already counts as synced.
  explicit FaultyDisk(const std::filesystem::path& folder);
  FaultyDisk(const FaultyDisk&) = delete;
  FaultyDisk& operator=(const FaultyDisk&) = delete;
  ~FaultyDisk();

  void set_hook(Hook hook);
  /// Lets that share of a write's sectors through if the hook fails it. A hook may call it.
  void set_torn_share(double share) { torn_share_ = share; }
  /// While it is frozen, nothing changes the files, as if their process had died. A hook may call it.
  void set_frozen(bool is_frozen) { is_frozen_ = is_frozen; }
  /// Fills a new folder with what a power cut could leave: all that was synced and, by the given chance, each
  /// sector that was written since. A hook may call it.
  void save_power_cut(const std::filesystem::path& target, double survival, std::mt19937& random);

 private:
  friend struct Shim;

  struct Change {
    size_t offset = 0;
    /// Absent if the file was cut off at `offset`.
    std::optional<std::string> sector;

    void apply_to(std::string& content) const;
  };
  struct File {
    std::string synced;
    std::vector<Change> unsynced;
  };

  std::filesystem::path folder_;
  std::recursive_mutex mutex_;
  Hook hook_;
  std::atomic<double> torn_share_ = 0;
  std::atomic<bool> is_frozen_ = false;
  std::map<std::string, File> files_;
};

}  // namespace kslate
