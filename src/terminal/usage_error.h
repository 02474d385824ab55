#pragma once

#include <stdexcept>

namespace kslate::terminal {

/// A command line that cannot mean anything.
class UsageError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace kslate::terminal
