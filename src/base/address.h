#pragma once

#include <string>

namespace kslate {

/// Where a server listens.
struct Address {
  /// Without the brackets of an IPv6 address.
  std::string host;
  int port = 0;

  std::string text() const;
};

/// Reads `HOST:PORT`, where an empty host is every interface. Throws std::runtime_error.
Address parse_address(const std::string& text);

std::string without_closing_slashes(std::string url);

}  // namespace kslate
