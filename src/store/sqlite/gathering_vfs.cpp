#include "store/sqlite/gathering_vfs.h"

#include <sqlite3.h>

#include <array>
#include <cstring>
#include <mutex>
#include <new>
#include <utility>

namespace kslate::sqlite {
namespace {

struct Gathered {
  sqlite3_int64 offset = 0;
  int count = 0;
  /// SQLite's own VFS takes less than 128 KiB in one write.
  std::array<char, 124 << 10> bytes;
};

sqlite3_vfs* plain_vfs = nullptr;
const sqlite3_io_methods* plain_methods = nullptr;
sqlite3_io_methods gathering_methods;

/// The file's buffer pointer, which is stored after the plain VFS's part of the structure. Null until the first write.
Gathered*& gathered_of(sqlite3_file* file) {
  return *reinterpret_cast<Gathered**>(reinterpret_cast<char*>(file) + plain_vfs->szOsFile);
}

int flush(sqlite3_file* file) {
  Gathered* gathered = gathered_of(file);
  if (gathered == nullptr || gathered->count == 0) return SQLITE_OK;
  return plain_methods->xWrite(file, gathered->bytes.data(), std::exchange(gathered->count, 0), gathered->offset);
}

template <auto Method, class... Arguments>
int after_flush(sqlite3_file* file, Arguments... arguments) {
  const int result = flush(file);
  return result != SQLITE_OK ? result : (plain_methods->*Method)(file, arguments...);
}

int write_gathered(sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
  Gathered*& gathered = gathered_of(file);
  if (gathered == nullptr) gathered = new (std::nothrow) Gathered;
  if (gathered == nullptr) return SQLITE_NOMEM;
  if (offset != gathered->offset + gathered->count || gathered->count + count > std::ssize(gathered->bytes)) {
    if (const int result = flush(file); result != SQLITE_OK) return result;
    gathered->offset = offset;
  }
  std::memcpy(gathered->bytes.data() + gathered->count, bytes, count);
  gathered->count += count;
  return SQLITE_OK;
}

/// Bytes that are still buffered belong to no commit, and are dropped.
int close_gathered(sqlite3_file* file) {
  delete gathered_of(file);
  return plain_methods->xClose(file);
}

int open_gathered(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* granted_flags) {
  const int result = plain_vfs->xOpen(plain_vfs, name, file, flags, granted_flags);
  if (result != SQLITE_OK || (flags & SQLITE_OPEN_WAL) == 0) return result;
  static std::once_flag copied;
  std::call_once(copied, [&] {
    plain_methods = file->pMethods;
    gathering_methods = *plain_methods;
    gathering_methods.xWrite = write_gathered;
    gathering_methods.xClose = close_gathered;
    gathering_methods.xRead = after_flush<&sqlite3_io_methods::xRead>;
    gathering_methods.xSync = after_flush<&sqlite3_io_methods::xSync>;
    gathering_methods.xTruncate = after_flush<&sqlite3_io_methods::xTruncate>;
    gathering_methods.xFileSize = after_flush<&sqlite3_io_methods::xFileSize>;
  });
  gathered_of(file) = nullptr;
  file->pMethods = &gathering_methods;
  return result;
}

}  // namespace

const char* gathering_vfs() {
  static sqlite3_vfs vfs;
  static std::once_flag registered;
  std::call_once(registered, [] {
    plain_vfs = sqlite3_vfs_find(nullptr);
    vfs = *plain_vfs;
    vfs.zName = "kslate-gathering";
    vfs.szOsFile += sizeof(void*);
    vfs.xOpen = open_gathered;
    sqlite3_vfs_register(&vfs, 0);
  });
  return vfs.zName;
}

}  // namespace kslate::sqlite
