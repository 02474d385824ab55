#pragma once

#include <source_location>

namespace kslate {

[[noreturn]] void fail_invariant(const char* claim, const std::source_location& place);

/// Ends the process unless `holds`, in every build. It is for states that only a bug can reach, never for bad input or
/// a damaged store. A crash loses no acknowledged write, whereas going on could store a wrong one.
inline void invariant(bool holds, const char* claim,
                      const std::source_location& place = std::source_location::current()) {
  if (!holds) [[unlikely]]
    fail_invariant(claim, place);
}

}  // namespace kslate
