#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/crypto.h"

// The Merkle tree of RFC 6962. Leaves are counted from 0.
namespace kslate::merkle {

/// Gives the hash of the complete subtree over the 2^level leaves from `index` * 2^level on.
using Subtrees = std::function<Hash(int level, int64_t index)>;
using Path = std::vector<Hash>;

/// A tree, as a head commits to it.
struct Root {
  int64_t size = 0;
  Hash hash{};

  bool operator==(const Root&) const = default;
};

Hash leaf_hash(std::string_view leaf);
Hash node_hash(const Hash& left, const Hash& right);
/// The hash over leaf hashes whose number is a power of two.
Hash subtree_hash(std::span<const Hash> leaves);

Root root_of(const Subtrees& subtrees, int64_t size);
/// `index` must be below `size`.
Path inclusion_path(const Subtrees& subtrees, int64_t index, int64_t size);
/// `earlier_size` must not be above `size`.
Path consistency_path(const Subtrees& subtrees, int64_t earlier_size, int64_t size);

// These two take any input.
bool includes(const Root& root, int64_t index, const Hash& leaf, const Path& path);
bool extends(const Root& root, const Root& earlier, const Path& path);

}  // namespace kslate::merkle
