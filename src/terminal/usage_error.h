#pragma once

#include <stdexcept>

namespace kslate::terminal {

/// Thrown for an invalid command line.
class UsageError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace kslate::terminal
