#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace kslate {

/// Owns an open file or folder. Every failure is a std::system_error that names the path.
class File {
 public:
  File(std::filesystem::path path, int open_flags, unsigned mode = 0600);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  void write(std::string_view bytes) const;
  void sync() const;
  enum Sharing { kExclusive, kShared };
  /// Takes the advisory lock until this object is destroyed; false if another holder prevents it.
  bool try_lock(Sharing sharing = kExclusive) const;
  /// Like `try_lock`, but waits for the lock.
  void lock(Sharing sharing = kExclusive) const;

  /// Reads to the end, and fails past `max_bytes`.
  std::string read(size_t max_bytes) const;

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_;
};

std::string read_file(const std::filesystem::path& path, size_t max_bytes);

/// Puts a new file in the place of any old one, durably and in one step.
void replace_file(const std::filesystem::path& path, std::string_view bytes, unsigned mode = 0600);

/// The path of the running program.
std::filesystem::path own_path();

/// Makes the folder's entries durable.
void sync_folder(const std::filesystem::path& folder);

}  // namespace kslate
