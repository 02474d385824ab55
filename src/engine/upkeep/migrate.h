#pragma once

#include <functional>
#include <string_view>

#include "store/store.h"

namespace kslate {

struct Tally {
  int64_t chains = 0;
  int64_t rows = 0;

  bool operator==(const Tally&) const = default;
};

/// Called often, with `copied` or `verified` and the totals so far.
using Progress = std::function<void(std::string_view stage, Tally)>;

/// Copies everything from a store that nothing writes to into an empty one, byte for byte, and then verifies the copy
/// against the source. The source is not changed. Throws if anything differs, or the target is not empty.
Tally migrate_store(Store& from, Store& to, const Progress& progress);

}  // namespace kslate
