#pragma once

#include "model/state.h"

namespace kslate {

inline constexpr int64_t kLogRowsPerPage = 256;
inline constexpr size_t kLogBytesPerPage = 1 << 20;
/// The most rows that `written_since` looks through.
inline constexpr int64_t kRowsWrittenSince = 4096;

/// A stretch of the log: all rows in the order of their commits, each with a position that is never used again.
struct LogRange {
  /// Empty for any, and then the range must run oldest first.
  std::string class_name;
  int64_t first = 1;
  int64_t last = 0;
  bool newest_first = false;
};

struct LogPage {
  std::vector<std::pair<int64_t, StoredRow>> rows;
  /// The page holds all that the range has up to this position.
  int64_t reached = 0;
};

/// Loads rows in the order of their commits.
class LogStore {
 public:
  /// The last position. Every row committed before the call has one, and no row will get a lower one later.
  virtual int64_t log_end() = 0;
  /// The start of a range that is not empty and ends at or before `log_end`.
  virtual LogPage log(const LogRange& range) = 0;
  /// The position of each of the chain's rows from `first` to `last`; 0 for one that has none.
  virtual std::vector<int64_t> positions(const RecordState& chain, int64_t first, int64_t last) = 0;
  /// The class's records that have rows past that position; nothing if there are too many such rows to tell.
  virtual std::optional<std::vector<std::string>> written_since(const std::string& class_name, int64_t position) = 0;
  /// The records that other processes may have written since the last call; nothing if it could be any. For one thread.
  virtual std::optional<std::vector<std::string>> changed_elsewhere() = 0;

 protected:
  ~LogStore() = default;
};

}  // namespace kslate
