#pragma once

#include <stdexcept>

namespace kslate::cli {

/// A command line that cannot mean anything.
class UsageError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace kslate::cli
