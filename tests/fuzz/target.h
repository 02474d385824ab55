#pragma once

#include <string_view>

namespace kslate::fuzz {

/// Each target defines it. An exception that escapes is a finding.
void try_input(std::string_view input);

/// Ends the run with a finding unless the claim holds.
void require(bool claim, std::string_view what);

}  // namespace kslate::fuzz
