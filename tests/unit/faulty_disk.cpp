#include "faulty_disk.h"

#include <sqlite3.h>

#include <atomic>
#include <fstream>
#include <utility>

#include "base/file.h"

namespace kslate {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSectorBytes = 512;

std::atomic<FaultyDisk*> disk = nullptr;

}  // namespace

/// The default VFS, on which the store builds its own. Files outside the disk's folder pass through.
struct Shim {
  using Operation = FaultyDisk::Operation;

  static inline sqlite3_vfs* plain_vfs = nullptr;
  static inline std::mutex mutex;
  /// By the plain methods that they stand in for. These differ only in how they lock.
  static inline std::map<const sqlite3_io_methods*, sqlite3_io_methods> methods;
  static inline std::atomic<const sqlite3_io_methods*> plain = nullptr;
  static inline std::map<const sqlite3_file*, fs::path> paths;

  static bool install() {
    static sqlite3_vfs vfs;
    plain_vfs = sqlite3_vfs_find(nullptr);
    vfs = *plain_vfs;
    vfs.zName = "faulty";
    vfs.xOpen = open;
    vfs.xDelete = remove;
    return sqlite3_vfs_register(&vfs, 1) == SQLITE_OK;
  }

  static int open(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* granted_flags) {
    const int result = plain_vfs->xOpen(plain_vfs, name, file, flags, granted_flags);
    if (result != SQLITE_OK) return result;
    const std::lock_guard lock(mutex);
    const auto [entry, is_new] = methods.try_emplace(file->pMethods, *file->pMethods);
    if (is_new) {
      plain = file->pMethods;
      entry->second.xWrite = write;
      entry->second.xTruncate = truncate;
      entry->second.xSync = sync;
    }
    file->pMethods = &entry->second;
    paths[file] = name == nullptr ? "" : name;
    return result;
  }

  static bool is_watched(const fs::path& path) { return disk != nullptr && path.parent_path() == disk.load()->folder_; }

  /// Empty unless the file is on the disk.
  static std::string name_of(const sqlite3_file* file) {
    const std::lock_guard lock(mutex);
    return is_watched(paths.at(file)) ? paths.at(file).filename() : "";
  }

  static int remove(sqlite3_vfs* /*vfs*/, const char* name, int syncs_folder) {
    if (is_watched(name)) {
      if (disk.load()->is_frozen_) return SQLITE_IOERR_DELETE;
      const std::lock_guard lock(disk.load()->mutex_);
      disk.load()->files_.erase(fs::path(name).filename());
    }
    return plain_vfs->xDelete(plain_vfs, name, syncs_folder);
  }

  static int write(sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
    const std::string name = name_of(file);
    if (name.empty()) return plain.load()->xWrite(file, bytes, count, offset);
    FaultyDisk& faulty = *disk;
    const std::lock_guard lock(faulty.mutex_);
    if (faulty.is_frozen_) return SQLITE_IOERR_WRITE;
    const int fault = faulty.hook_ ? faulty.hook_(Operation::kWrite, name) : 0;
    if (fault != 0) {
      const auto end = static_cast<size_t>(offset) + static_cast<size_t>(count * faulty.torn_share_);
      count = static_cast<int>(std::max<size_t>(end - end % kSectorBytes, offset) - offset);
    }
    std::string_view rest(static_cast<const char*>(bytes), count);
    for (size_t place = offset; !rest.empty();) {
      const std::string_view sector = rest.substr(0, kSectorBytes - place % kSectorBytes);
      faulty.files_[name].unsynced.push_back({place, std::string(sector)});
      place += sector.size();
      rest.remove_prefix(sector.size());
    }
    const int result = count > 0 ? plain.load()->xWrite(file, bytes, count, offset) : SQLITE_OK;
    return fault != 0 ? fault : result;
  }

  static int truncate(sqlite3_file* file, sqlite3_int64 size) {
    if (const std::string name = name_of(file); !name.empty()) {
      if (disk.load()->is_frozen_) return SQLITE_IOERR_TRUNCATE;
      const std::lock_guard lock(disk.load()->mutex_);
      disk.load()->files_[name].unsynced.push_back({static_cast<size_t>(size), std::nullopt});
    }
    return plain.load()->xTruncate(file, size);
  }

  /// As on Linux, what a failed sync was to save stays readable, but no later sync saves it.
  static int sync(sqlite3_file* file, int flags) {
    const std::string name = name_of(file);
    if (name.empty()) return plain.load()->xSync(file, flags);
    FaultyDisk& faulty = *disk;
    const std::lock_guard lock(faulty.mutex_);
    const int fault = faulty.hook_ && !faulty.is_frozen_ ? faulty.hook_(Operation::kSync, name) : 0;
    if (faulty.is_frozen_) return SQLITE_IOERR_FSYNC;
    FaultyDisk::File& known = faulty.files_[name];
    for (const FaultyDisk::Change& change : std::exchange(known.unsynced, {})) {
      if (fault == 0) change.apply_to(known.synced);
    }
    return fault;
  }
};

// Before any test opens a store.
[[maybe_unused]] const bool shim_is_installed = Shim::install();

void FaultyDisk::Change::apply_to(std::string& content) const {
  if (!sector) return content.resize(offset);
  content.resize(std::max(content.size(), offset + sector->size()));
  content.replace(offset, sector->size(), *sector);
}

FaultyDisk::FaultyDisk(const fs::path& folder) : folder_(fs::weakly_canonical(folder)) {
  for (const auto& entry : fs::exists(folder) ? fs::directory_iterator(folder) : fs::directory_iterator())
    files_[entry.path().filename()].synced = read_file(entry.path(), entry.file_size());
  disk = this;
}

FaultyDisk::~FaultyDisk() { disk = nullptr; }

void FaultyDisk::set_hook(Hook hook) {
  const std::lock_guard lock(mutex_);
  hook_ = std::move(hook);
}

void FaultyDisk::save_power_cut(const fs::path& target, double survival, std::mt19937& random) {
  const std::lock_guard lock(mutex_);
  fs::create_directories(target);
  for (const auto& [name, file] : files_) {
    std::string content = file.synced;
    for (const Change& change : file.unsynced) {
      if (std::bernoulli_distribution(survival)(random)) change.apply_to(content);
    }
    std::ofstream(target / name, std::ios::binary) << content;
  }
}

}  // namespace kslate
