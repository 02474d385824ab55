#pragma once

#include "model/state.h"

namespace kslate {

inline constexpr int64_t kLogRowsPerPage = 256;
inline constexpr size_t kLogBytesPerPage = 1 << 20;
/// The most rows that `written_since` looks through.
inline constexpr int64_t kRowsWrittenSince = 4096;

/// A range of the log. The log holds all rows in commit order, each with a position that is never reused.
struct LogRange {
  /// Empty for all classes, in which case `newest_first` must be false.
  std::string class_name;
  int64_t first = 1;
  int64_t last = 0;
  bool newest_first = false;
};

struct LogPage {
  std::vector<std::pair<int64_t, StoredRow>> rows;
  /// The page covers the range up to this position.
  int64_t reached = 0;
};

/// Loads rows in the order of their commits.
class LogStore {
 public:
  /// The last position. Every row committed before the call has one, and no row will get a lower one later.
  virtual int64_t log_end() = 0;
  /// The first page of a range. The range must not be empty, and must end at or before `log_end`.
  virtual LogPage log(const LogRange& range) = 0;
  /// The position of each of the chain's rows from `first` to `last`; 0 for one that has none.
  virtual std::vector<int64_t> positions(const RecordState& chain, int64_t first, int64_t last) = 0;
  /// The class's records that have rows past `position`; nothing if there are too many such rows to tell.
  virtual std::optional<std::vector<std::string>> written_since(const std::string& class_name, int64_t position) = 0;
  /// The records that other processes may have written since the last call; nothing if it could be any. Only one thread
  /// may call it.
  virtual std::optional<std::vector<std::string>> changed_elsewhere() = 0;

 protected:
  ~LogStore() = default;
};

}  // namespace kslate
