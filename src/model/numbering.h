#pragma once

#include <cstdint>
#include <vector>

namespace kslate {

/// No version or seq gets this high, so one that does comes from a damaged store.
inline constexpr int64_t kVersionLimit = int64_t{1} << 62;

/// A jump in a series of versions, over numbers that an earlier life or a lost history may have used.
struct Skip {
  int64_t after = 0;
  int64_t next = 0;

  bool operator==(const Skip&) const = default;

  static void members(auto& self, auto&& visit) {
    visit("after", self.after);
    visit("next", self.next);
  }
};

/// A series' jumps, oldest first. Apart from these, versions count up by one from 1.
using Skips = std::vector<Skip>;

/// Records a skip if `next`, the version that follows `current`, is a jump.
void note_step(Skips& skips, int64_t current, int64_t next);

/// How many versions of the series are at or below `version`.
int64_t count_up_to(const Skips& skips, int64_t version);

/// The version that the series has after `count` steps.
int64_t version_after(const Skips& skips, int64_t count);

inline bool is_skipped(const Skips& skips, int64_t version) {
  return version_after(skips, count_up_to(skips, version)) != version;
}

}  // namespace kslate
