#include "target.h"

#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>

namespace kslate::fuzz {

void require(bool claim, std::string_view what) {
  if (claim) return;
  fmt::print(stderr, "finding: {}\n", what);
  std::abort();
}

}  // namespace kslate::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  kslate::fuzz::try_input({reinterpret_cast<const char*>(bytes), count});
  return 0;
}
