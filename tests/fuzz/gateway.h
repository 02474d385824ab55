#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/reply.h"
#include "api/request.h"
#include "api/writes.h"
#include "engine/handlers.h"

namespace kslate::fuzz {

/// Runs the request on an engine with the class in policy.yaml. The gateway must not fail, and its answer must be JSON.
/// The store lasts for many inputs, and is verified before a new one replaces it.
Reply run_checked(Request request);

/// An input's lines, less those that could make a call wait.
std::vector<std::string> lines_of(std::string_view input);

}  // namespace kslate::fuzz
