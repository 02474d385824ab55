#include "base/invariant.h"

#include <cstdio>
#include <cstdlib>

namespace kslate {

void fail_invariant(const char* claim, const std::source_location& place) {
  std::fprintf(stderr, "kslate has a bug, and stops: it should hold that %s (%s:%u)\n", claim, place.file_name(),
               place.line());
  std::abort();
}

}  // namespace kslate
