#include "engine/tree/tree.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <bit>

#include "engine/read_pool.h"
#include "tree/encoding.h"

namespace kslate {
namespace {

constexpr int64_t kTilesPerSave = 256;
/// Each query has a fixed cost, and its headers must fit in memory.
constexpr int64_t kTilesPerLoad = 8;

size_t subtrees_ending_with(int64_t tile) { return std::countr_one(static_cast<uint64_t>(tile)) + 1; }

std::string encode(const Tile& tile) {
  return fmt::format("{} {}", to_base64(tile.expiries), fmt::join(to_base64(tile.subtrees), " "));
}

Tile decode(int64_t number, const std::string& text) {
  const auto hashes = hashes_in(absl::StrSplit(text, ' '));
  if (!hashes || hashes->size() != subtrees_ending_with(number) + 1)
    throw history_broken("tree",
                         fmt::format("tile {} of the stored tree is missing or damaged. Empty the store's table "
                                     "`tiles`, which is only a cache, and run `kslate verify --since`",
                                     number));
  return {hashes->front(), {hashes->begin() + 1, hashes->end()}};
}

std::vector<Hash> hashes_of(std::span<const Leaf> leaves) {
  std::vector<Hash> hashes(leaves.size());
  std::ranges::transform(leaves, hashes.begin(), [](const Leaf& leaf) { return merkle::leaf_hash(leaf.digest); });
  return hashes;
}

}  // namespace

Tree::Tree(Store& store) : store_(store), origin_(store.origin()) {
  if (origin_.id.empty()) {
    throw Refusal(Code::kUnavailable,
                  "the store is of format 1, which has no tree; `kslate serve` or `kslate worker --once` upgrades it");
  }
  size_ = store.log_end();
  saved_ = known_ = std::clamp<int64_t>(store.tile_count(), 0, full_tiles());
}

Head Tree::head() {
  Head head{.store = origin_.id, .root = merkle::root_of(subtrees(), size_), .expiries = expiries(size_)};
  if (origin_.restored_at)
    head.restore = {*origin_.restored_at - Duration(origin_.restored_lead), origin_.restored_rows};
  return head;
}

merkle::Path Tree::inclusion_path(int64_t index, int64_t size) {
  return merkle::inclusion_path(subtrees(), index, size);
}

Extension Tree::extension_of(int64_t earlier_size) {
  return {merkle::consistency_path(subtrees(), earlier_size, size_), expiries(earlier_size)};
}

std::vector<Leaf> Tree::leaves_of(int64_t number, int64_t tiles) {
  ReadPool::count_work(tiles * kTileRows);
  ReadPool::give_way();
  return store_.leaves(number * kTileRows + 1, std::min(size_, (number + tiles) * kTileRows));
}

Tile Tree::make_tile(int64_t number, std::span<const Leaf> leaves) {
  Tile made{hash_expiries(expiries(number * kTileRows), leaves), {merkle::subtree_hash(hashes_of(leaves))}};
  for (size_t height = 0; height + 1 < subtrees_ending_with(number); ++height) {
    const Hash left = tile(number - (int64_t{1} << height)).subtrees.at(height);
    made.subtrees.push_back(merkle::node_hash(left, made.subtrees.back()));
  }
  return made;
}

const Tile& Tree::tile(int64_t number) {
  while (known_ <= number) {
    const std::vector<Leaf> leaves = leaves_of(known_, std::min(kTilesPerLoad, full_tiles() - known_));
    for (std::span rest(leaves); !rest.empty(); rest = rest.subspan(kTileRows), ++known_)
      tiles_.emplace(known_, make_tile(known_, rest.first(kTileRows)));
  }
  auto found = tiles_.find(number);
  if (found == tiles_.end()) found = tiles_.emplace(number, decode(number, store_.tile(number))).first;
  return found->second;
}

void Tree::save_tiles() {
  std::vector<std::string> texts;
  for (int64_t number = saved_; number < std::min(full_tiles(), saved_ + kTilesPerSave); ++number)
    texts.push_back(encode(tile(number)));
  if (!texts.empty()) store_.add_tiles(saved_, texts, size_);
  saved_ += std::ssize(texts);
}

merkle::Subtrees Tree::subtrees() { return std::bind_front(&Tree::subtree, this); }

Hash Tree::subtree(int level, int64_t index) {
  const int64_t first = index << level;
  const int64_t count = int64_t{1} << level;
  const int64_t number = (first + count - 1) / kTileRows;
  if (level >= kTileLevel) return tile(number).subtrees.at(level - kTileLevel);
  std::vector<Hash>& hashes = leaf_hashes_[number];
  if (hashes.empty()) hashes = hashes_of(leaves_of(number));
  return merkle::subtree_hash(std::span(hashes).subspan(first % kTileRows, count));
}

Hash Tree::expiries(int64_t size) {
  const int64_t number = size / kTileRows;
  const Hash earlier = number == 0 ? Hash() : tile(number - 1).expiries;
  return size % kTileRows == 0 ? earlier : hash_expiries(earlier, store_.leaves(number * kTileRows + 1, size));
}

}  // namespace kslate
