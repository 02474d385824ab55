// What a run reports: the first check that fails, how often each thing happened, and a digest of all its events.
#pragma once

#include <map>
#include <string>

namespace kslate::simulator {

struct Findings {
  std::map<std::string, int64_t> counts;
  /// Equal in two runs only if all their events were.
  std::string digest;
  bool prints_events = false;
};

Findings& findings();

inline void count(const std::string& what) { ++findings().counts[what]; }
void note_event(std::string_view text);

/// Ends the process, since the engine would catch an exception.
[[noreturn]] void fail(std::string_view check, std::string_view why);

}  // namespace kslate::simulator
