#pragma once

#include <map>
#include <unordered_map>

#include "engine/read/reading.h"

namespace kslate {

/// Looks up many digests in the kept lives of records. It reads each chain at most once, from its newest row back, and
/// gives up after a fixed number of rows in all.
class DigestSearch {
 public:
  explicit DigestSearch(const Reading& reading) : reading_(reading) {}

  std::optional<Row> row_with(const Citation& citation);
  /// Whether the whole chain has been read, and has no such row.
  bool lacks(const ChainName& name, const std::string& digest);

 private:
  struct Searched {
    StatePtr chain;
    /// The rows up to this seq have not been read.
    int64_t unread = 0;
    /// By the hash of a digest, which takes a fraction of the memory.
    std::unordered_map<size_t, int64_t> seqs;
  };

  /// Newest first.
  std::vector<Searched>& lives_of(const std::string& record);
  /// 0 if it was not found.
  int64_t seq_of(Searched& life, const std::string& digest);

  const Reading& reading_;
  /// By record.
  std::map<std::string, std::vector<Searched>> lives_;
  int64_t rows_read_ = 0;
};

}  // namespace kslate
