#pragma once

#include <cstdlib>
#include <string>

namespace kslate {

/// An environment variable's value; empty if it is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here changes the environment.
  return value == nullptr ? "" : value;
}

}  // namespace kslate
