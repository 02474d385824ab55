#include "store/sqlite/scrubbing_vfs.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "store/sqlite/gathering_vfs.h"

namespace kslate::sqlite {
namespace {

// From SQLite's file format. Other kinds of page begin with a page number. Its first byte stays below the last three of
// these while the file is under the `max_page_count` that the writer sets, and below the first up to 128 GiB.
constexpr int kPageBytes = 4096;
constexpr unsigned char kIndexInterior = 0x02;
constexpr unsigned char kTableInterior = 0x05;
constexpr unsigned char kIndexLeaf = 0x0a;
constexpr unsigned char kTableLeaf = 0x0d;

sqlite3_vfs* plain_vfs = nullptr;
const sqlite3_io_methods* plain_methods = nullptr;
sqlite3_io_methods scrubbing_methods;

/// Half of those 128 GiB, since a page can name one that the same checkpoint has yet to write.
bool is_small(sqlite3_file* file) {
  sqlite3_int64 bytes = 0;
  return plain_methods->xFileSize(file, &bytes) == SQLITE_OK && bytes < sqlite3_int64{64} << 30;
}

int write_scrubbed(sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
  const unsigned char kind = *static_cast<const unsigned char*>(bytes);
  const bool is_leaf = kind == kTableLeaf || kind == kIndexLeaf;
  const bool is_interior = kind == kTableInterior || (kind == kIndexInterior && is_small(file));
  if (count != kPageBytes || (!is_leaf && !is_interior)) {
    return plain_methods->xWrite(file, bytes, count, offset);
  }
  std::array<unsigned char, kPageBytes> page;
  std::memcpy(page.data(), bytes, page.size());
  const int cell_count = page[3] << 8 | page[4];
  const int gap_start = (is_leaf ? 8 : 12) + 2 * cell_count;
  const int gap_end = page[5] << 8 | page[6];
  if (gap_start < gap_end && gap_end <= kPageBytes) std::fill(page.begin() + gap_start, page.begin() + gap_end, 0);
  return plain_methods->xWrite(file, page.data(), count, offset);
}

int open_scrubbed(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* granted_flags) {
  const int result = plain_vfs->xOpen(plain_vfs, name, file, flags, granted_flags);
  if (result != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0) return result;
  static std::once_flag copied;
  std::call_once(copied, [&] {
    plain_methods = file->pMethods;
    scrubbing_methods = *plain_methods;
    scrubbing_methods.xWrite = write_scrubbed;
  });
  file->pMethods = &scrubbing_methods;
  return result;
}

}  // namespace

const char* scrubbing_vfs() {
  static sqlite3_vfs vfs;
  static std::once_flag registered;
  std::call_once(registered, [] {
    plain_vfs = sqlite3_vfs_find(gathering_vfs());
    vfs = *plain_vfs;
    vfs.zName = "kslate-scrubbing";
    vfs.xOpen = open_scrubbed;
    sqlite3_vfs_register(&vfs, 0);
  });
  return vfs.zName;
}

}  // namespace kslate::sqlite
