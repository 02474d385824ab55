#include "tree/merkle.h"

#include <algorithm>
#include <bit>

namespace kslate::merkle {
namespace {

using namespace std::string_view_literals;

/// The leaves from `first` up to, but not including, `end`.
struct Span {
  int64_t first = 0;
  int64_t end = 0;

  uint64_t size() const { return static_cast<uint64_t>(end - first); }
  /// Where the right subtree begins. The span must have two leaves or more.
  int64_t middle() const { return first + static_cast<int64_t>(std::bit_floor(size() - 1)); }
};

/// The way from the root down to a subtree.
struct Descent {
  Span goal;
  /// The subtrees that the way passes by, lowest first.
  std::vector<Span> siblings;
};

/// Goes down towards the leaf `index`, until `has_arrived` is true of the subtree that holds it.
Descent descend(int64_t index, int64_t size, const auto& has_arrived) {
  Descent descent{{0, size}};
  for (Span& span = descent.goal; !has_arrived(span);) {
    const Span left{span.first, span.middle()};
    const Span right{span.middle(), span.end};
    descent.siblings.push_back(index < right.first ? right : left);
    span = index < right.first ? left : right;
  }
  std::ranges::reverse(descent.siblings);
  return descent;
}

Descent to_leaf(int64_t index, int64_t size) {
  return descend(index, size, [](const Span& span) { return span.size() == 1; });
}

/// The way to the largest subtree that ends where the earlier tree did.
Descent to_end_of(int64_t earlier_size, int64_t size) {
  return descend(earlier_size - 1, size, [&](const Span& span) { return span.end == earlier_size; });
}

Hash hash_of(const Subtrees& subtrees, const Span& span) {
  if (std::has_single_bit(span.size())) {
    const int level = std::countr_zero(span.size());
    return subtrees(level, span.first >> level);
  }
  const Hash left = hash_of(subtrees, {span.first, span.middle()});
  return node_hash(left, hash_of(subtrees, {span.middle(), span.end}));
}

void add_siblings(const Subtrees& subtrees, const Descent& descent, Path& path) {
  for (const Span& sibling : descent.siblings) path.push_back(hash_of(subtrees, sibling));
}

/// Joins the goal's hash with its siblings', leaving out the siblings that begin at `end` or later.
Hash climb(const Descent& descent, Hash hash, std::span<const Hash> siblings, int64_t end) {
  for (size_t step = 0; step < siblings.size(); ++step) {
    const int64_t first = descent.siblings[step].first;
    if (first >= end) continue;
    hash = first < descent.goal.first ? node_hash(siblings[step], hash) : node_hash(hash, siblings[step]);
  }
  return hash;
}

}  // namespace

Hash leaf_hash(std::string_view leaf) { return sha256({"\0"sv, leaf}); }

Hash node_hash(const Hash& left, const Hash& right) { return sha256({"\1"sv, bytes_of(left), bytes_of(right)}); }

Hash subtree_hash(std::span<const Hash> leaves) {
  if (leaves.size() == 1) return leaves.front();
  return node_hash(subtree_hash(leaves.first(leaves.size() / 2)), subtree_hash(leaves.last(leaves.size() / 2)));
}

Root root_of(const Subtrees& subtrees, int64_t size) {
  return {size, size == 0 ? sha256({}) : hash_of(subtrees, {0, size})};
}

Path inclusion_path(const Subtrees& subtrees, int64_t index, int64_t size) {
  Path path;
  add_siblings(subtrees, to_leaf(index, size), path);
  return path;
}

Path consistency_path(const Subtrees& subtrees, int64_t earlier_size, int64_t size) {
  Path path;
  if (earlier_size == 0) return path;
  const Descent descent = to_end_of(earlier_size, size);
  // If the goal is the whole earlier tree, the verifier has its hash already.
  if (descent.goal.first > 0) path.push_back(hash_of(subtrees, descent.goal));
  add_siblings(subtrees, descent, path);
  return path;
}

bool includes(const Root& root, int64_t index, const Hash& leaf, const Path& path) {
  if (index < 0 || index >= root.size) return false;
  const Descent descent = to_leaf(index, root.size);
  return path.size() == descent.siblings.size() && climb(descent, leaf, path, root.size) == root.hash;
}

bool extends(const Root& root, const Root& earlier, const Path& path) {
  if (earlier.size < 0 || earlier.size > root.size) return false;
  if (earlier.size == 0) return path.empty() && earlier.hash == sha256({});
  const Descent descent = to_end_of(earlier.size, root.size);
  const bool has_goal = descent.goal.first > 0;
  if (path.size() != descent.siblings.size() + (has_goal ? 1 : 0)) return false;
  const Hash& goal = has_goal ? path.front() : earlier.hash;
  const auto siblings = std::span(path).last(descent.siblings.size());
  return climb(descent, goal, siblings, earlier.size) == earlier.hash &&
         climb(descent, goal, siblings, root.size) == root.hash;
}

}  // namespace kslate::merkle
