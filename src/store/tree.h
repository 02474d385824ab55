#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tree/trace.h"

namespace kslate {

/// Keeps what the tree over the log is made from, and the parts of it that have been worked out. The engine decides
/// what a tile holds.
class TreeStore {
 public:
  /// One leaf for each position of a short range, which must end at or before `log_end`.
  virtual std::vector<Leaf> leaves(int64_t first, int64_t last) = 0;
  /// The position of the last row that set the expiry of a discarded chain, whether or not its rows have gone yet; 0 if
  /// there is none.
  virtual int64_t last_expiry(const std::string& epoch) = 0;

  /// Tiles are numbered from 0, without a gap.
  virtual int64_t tile_count() = 0;
  /// Empty if the store has no such tile.
  virtual std::string tile(int64_t number) = 0;
  /// Saves tiles, numbered from `first`, that were made from the log up to `log_end`. Those that exist are kept.
  virtual void add_tiles(int64_t first, const std::vector<std::string>& tiles, int64_t log_end) = 0;

 protected:
  ~TreeStore() = default;
};

}  // namespace kslate
