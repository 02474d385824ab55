// Runs one seed, and prints its findings as JSON. run.py drives it; see docs/internals/testing.md.
// Usage: kslate_simulator SEED EMPTY_FOLDER [--events]
#include <fmt/core.h>

#include "base/text.h"
#include "findings.h"
#include "json/codec.h"
#include "log/log.h"
#include "simulation.h"

int main(int count, char** words) {
  using namespace kslate;
  using namespace kslate::simulator;
  const auto seed = count >= 3 ? parse_integer(words[1]) : std::nullopt;
  if (!seed) {
    fmt::print(stderr, "usage: kslate_simulator SEED EMPTY_FOLDER [--events]\n");
    return 2;
  }
  findings().prints_events = count > 3;
  set_log_level("off");
  simulate(*seed, words[2]);
  fmt::print("{}\n", compact(Json::object({{"digest", findings().digest}, {"counts", to_json(findings().counts)}})));
}
