#pragma once

#include <map>

#include "store/store.h"
#include "tree/head.h"

// The tree's leaves are the digests in the log. The log is cut into tiles of 256 rows, and for each full tile the store
// keeps the hashes that its rows complete. Those only save work: whatever the store lacks is worked out from the log,
// so the writer has no part in the tree and a head never waits for the worker.
namespace kslate {

inline constexpr int kTileLevel = 8;
inline constexpr int64_t kTileRows = 1 << kTileLevel;

struct Tile {
  /// The hash over the traces of all rows up to the tile's last.
  Hash expiries{};
  /// The subtrees that end with the tile: its own, and then each larger one.
  std::vector<Hash> subtrees;

  bool operator==(const Tile&) const = default;
};

/// The tree as it stands when this is made. For one thread. A stored tile that cannot be read is CHAIN_BROKEN.
class Tree {
 public:
  /// Throws UNAVAILABLE for a snapshot of format 1.
  explicit Tree(Store& store);

  int64_t size() const { return size_; }
  int64_t full_tiles() const { return size_ / kTileRows; }
  const Origin& origin() const { return origin_; }

  Head head();
  // No size may be above the tree's.
  merkle::Path inclusion_path(int64_t index, int64_t size);
  Extension extension_of(int64_t earlier_size);

  /// The leaves of the tiles from `number` on, of which the last need not be full.
  std::vector<Leaf> leaves_of(int64_t number, int64_t tiles = 1);
  /// Works a full tile out from its leaves and the tiles before it.
  Tile make_tile(int64_t number, std::span<const Leaf> leaves);
  /// A full tile, as the store has it or else as it is worked out.
  const Tile& tile(int64_t number);

  /// How many full tiles the store lacks.
  int64_t unsaved_tiles() const { return full_tiles() - saved_; }
  /// Gives the store the next few that it lacks.
  void save_tiles();

 private:
  merkle::Subtrees subtrees();
  Hash subtree(int level, int64_t index);
  Hash expiries(int64_t size);

  Store& store_;
  Origin origin_;
  int64_t size_ = 0;
  /// How many of the full tiles the store has.
  int64_t saved_ = 0;
  /// The tiles below this are in the store or in `tiles_`.
  int64_t known_ = 0;
  std::map<int64_t, Tile> tiles_;
  /// By tile.
  std::map<int64_t, std::vector<Hash>> leaf_hashes_;
};

}  // namespace kslate
