#pragma once

#include <span>
#include <string>
#include <string_view>

#include "api/request.h"

// Converts between calls and HTTP requests.
namespace kslate::rest {

inline constexpr std::string_view kLabelHeader = "X-Kslate-Scope";
inline constexpr std::string_view kIdempotencyHeader = "Idempotency-Key";
inline constexpr std::string_view kTraceHeader = "traceparent";
/// With the value `model`, this header sets `Call::by_model`.
inline constexpr std::string_view kCallerHeader = "X-Kslate-Caller";
inline constexpr std::string_view kModelCaller = "model";

struct Routed {
  /// The call, whose members are the query's parameters.
  Call call;
  /// If the path exists but not for this method: the methods that it has, as the Allow header lists them.
  std::string allowed_instead;
};

/// The call that a request line names. Throws NOT_FOUND for an unknown path, and MALFORMED for a bad target.
Routed route(std::span<const Op> operations, std::string_view method, std::string_view target);

/// Parses a write's body and decodes the call. An empty body counts as an empty object, and a read's body is ignored.
Request decode_with_body(Call routed, std::string_view body);

/// The path and query that `route` turns back into the call.
std::string target_of(const Call& call);

}  // namespace kslate::rest
