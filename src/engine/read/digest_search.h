#pragma once

#include <map>
#include <unordered_map>

#include "engine/read/reading.h"

namespace kslate {

/// Looks up many digests in live records. It reads each chain at most once, from its newest row back, and gives up
/// after a fixed number of rows in all.
class DigestSearch {
 public:
  explicit DigestSearch(const Reading& reading) : reading_(reading) {}

  std::optional<Row> row_with(const Citation& citation);
  /// Whether the record's whole chain has been read, and has no such row.
  bool lacks(const Citation& citation);

 private:
  struct Searched {
    StatePtr chain;
    /// The rows up to this seq have not been read.
    int64_t unread = 0;
    /// By the hash of a digest, which takes a fraction of the memory.
    std::unordered_map<size_t, int64_t> seqs;
  };

  /// 0 if it was not found.
  int64_t seq_of(const Citation& citation);

  const Reading& reading_;
  /// By record.
  std::map<std::string, Searched> searched_;
  int64_t rows_read_ = 0;
};

}  // namespace kslate
