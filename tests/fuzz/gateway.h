#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/call.h"

namespace kslate::fuzz {

/// Runs the call on an engine with the class in policy.yaml. The gateway must not fail, and its answer must be JSON.
/// The store lasts for many inputs, and is verified before a new one replaces it.
Reply run_checked(Call call);

/// An input's lines, less those that could make a call wait.
std::vector<std::string> lines_of(std::string_view input);

}  // namespace kslate::fuzz
