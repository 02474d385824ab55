#include "findings.h"

#include <fmt/core.h>

#include "base/crypto.h"
#include "world.h"

namespace kslate::simulator {
namespace {

double seconds() { return std::chrono::duration<double>(world().now()).count(); }

}  // namespace

Findings& findings() {
  static Findings all;
  return all;
}

void note_event(std::string_view text) {
  const std::string line = fmt::format("{:11.6f}  {}\n", seconds(), text);
  findings().digest = sha256_hex(findings().digest + line);
  if (findings().prints_events) fmt::print("{}", line);
}

void fail(std::string_view check, std::string_view why) {
  fmt::print("the check '{}' failed at {:.6f} s: {}\n", check, seconds(), why);
  std::fflush(stdout);
  std::_Exit(1);
}

}  // namespace kslate::simulator
