#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/engine.h"

namespace kslate::http {

struct Response {
  int status = 200;
  std::string_view content_type = "application/json";
  /// Extra header lines, each with its CRLF.
  std::string headers;
  std::string body;
  Stream stream;
};

Response json_response(const Json& document, int status = 200);
/// The HTTP response for a reply. `operation` may be left out for a refusal.
Response response_of(const Reply& reply, Op operation = nullptr);
Response wrong_method(std::string_view allowed);

inline constexpr std::string_view kMetricsPath = "/metrics";

/// The metrics page. It names only the classes in which the caller, if there is one, has a role.
Response metrics_response(Engine& engine, const Principal* who);

/// The answer to one of the paths that need no credential, if the target is one.
std::optional<Response> public_response(Engine& engine, std::string_view target);

}  // namespace kslate::http
