#pragma once

#include <stdexcept>
#include <string_view>

namespace kslate::fuzz {

/// Each target defines it. An exception that escapes is a finding.
void try_input(std::string_view input);

/// Ends the run with a finding unless the claim holds.
void require(bool claim, std::string_view what);

/// Runs a parser that may refuse its input with a `Fault`. Returns whether it took the input.
template <class Fault = std::runtime_error>
bool accepts(const auto& parse) {
  try {
    parse();
  } catch (const Fault&) {
    return false;
  }
  return true;
}

}  // namespace kslate::fuzz
