#include "base/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace kslate {

// Opening /dev/stdin fails when it is a socket or another user's pipe, so its descriptor is shared instead.
File::File(std::filesystem::path path, int open_flags, unsigned mode)
    : path_(std::move(path)),
      descriptor_(path_ == "/dev/stdin" ? ::dup(STDIN_FILENO) : ::open(path_.c_str(), open_flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) fail("open");
}

File::~File() { ::close(descriptor_); }

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0) fail("write");
    bytes.remove_prefix(written);
  }
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) fail("sync");
}

void File::lock(Sharing sharing) const {
  if (::flock(descriptor_, sharing == kShared ? LOCK_SH : LOCK_EX) != 0) fail("lock");
}

bool File::try_lock(Sharing sharing) const {
  if (::flock(descriptor_, (sharing == kShared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail("lock");
  return false;
}

std::string File::read(size_t max_bytes) const {
  std::string bytes;
  std::array<char, 16384> block{};
  while (const ssize_t count = ::read(descriptor_, block.data(), block.size())) {
    if (count < 0) fail("read");
    bytes.append(block.data(), count);
    if (bytes.size() > max_bytes) {
      throw std::system_error(EFBIG, std::generic_category(),
                              fmt::format("{} is over the limit of {} bytes", path_.string(), max_bytes));
    }
  }
  return bytes;
}

void File::fail(std::string_view action) const {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), fmt::format("cannot {} {}", action, path_.string()));
}

std::string read_file(const std::filesystem::path& path, size_t max_bytes) {
  return File(path, O_RDONLY).read(max_bytes);
}

void replace_file(const std::filesystem::path& path, std::string_view bytes, unsigned mode) {
  const std::filesystem::path draft = fmt::format("{}.{}.new", path.string(), getpid());
  const File file(draft, O_WRONLY | O_CREAT | O_TRUNC, mode);
  file.write(bytes);
  file.sync();
  std::filesystem::rename(draft, path);
  sync_folder(std::filesystem::absolute(path).parent_path());
}

std::filesystem::path own_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

void sync_folder(const std::filesystem::path& folder) { File(folder, O_RDONLY | O_DIRECTORY).sync(); }

}  // namespace kslate
