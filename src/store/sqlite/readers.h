#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <vector>

#include "base/mutex.h"
#include "store/sqlite/layout.h"

namespace kslate::sqlite {

/// Connections that only read. Any thread may call it.
class Readers {
 public:
  Readers(const std::filesystem::path& folder, size_t count) : readers_(count) {
    for (Reader& reader : readers_) reader.database = open_reader(folder);
  }

  /// Runs `work` on a connection: a free one, if there is any.
  template <class Work>
  std::invoke_result_t<Work, Database&> use(const Work& work) {
    for (Reader& reader : readers_) {
      if (!reader.mutex.try_lock()) continue;
      const Lock lock(reader.mutex, std::adopt_lock);
      return work(*reader.database);
    }
    Reader& next = readers_[turns_++ % readers_.size()];
    const Lock lock(next.mutex);
    return work(*next.database);
  }

 private:
  struct Reader {
    Mutex mutex;
    std::unique_ptr<Database> database;
  };

  std::vector<Reader> readers_;
  std::atomic<size_t> turns_ = 0;
};

}  // namespace kslate::sqlite
