#pragma once

#include <cstdlib>
#include <string>

namespace kslate {

/// Empty if the variable is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here changes the environment.
  return value == nullptr ? "" : value;
}

}  // namespace kslate
