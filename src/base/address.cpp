#include "base/address.h"

#include <fmt/core.h>

#include "base/text.h"

namespace kslate {

std::string Address::text() const {
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]", port);
}

Address parse_address(const std::string& text) {
  const size_t colon = text.rfind(':');
  const auto port = colon == std::string::npos ? std::nullopt : parse_integer(text.substr(colon + 1));
  if (!port || *port < 0 || *port > UINT16_MAX) {
    throw std::runtime_error(
        fmt::format("cannot listen on {}: write HOST:PORT, as in 127.0.0.1:8080", in_quotes(text)));
  }
  std::string host = colon == 0 ? "0.0.0.0" : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {host, static_cast<int>(*port)};
}

std::string without_closing_slashes(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  return url;
}

}  // namespace kslate
