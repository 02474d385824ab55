#include "model/numbering.h"

#include <algorithm>

namespace kslate {

void note_step(Skips& skips, int64_t current, int64_t next) {
  if (next > current + 1) skips.push_back({current, next});
}

int64_t count_up_to(const Skips& skips, int64_t version) {
  int64_t count = version;
  for (const Skip& skip : skips) {
    if (version > skip.after) count -= std::min(version, skip.next - 1) - skip.after;
  }
  return count;
}

int64_t version_after(const Skips& skips, int64_t count) {
  int64_t version = count;
  for (const Skip& skip : skips) {
    if (version > skip.after) version += skip.next - skip.after - 1;
  }
  return version;
}

}  // namespace kslate
