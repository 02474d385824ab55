#include "gateway/http/mcp_endpoint.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace kslate::http {

McpCalls::Listed::Listed(McpCalls& calls, const std::string& caller, const Json& request_id, const Call& call)
    : calls_(calls), record_(call.record()) {
  const Lock lock(calls_.mutex_);
  place_ = calls_.by_request_.emplace(caller + '\n' + canonical(request_id), this);
}

McpCalls::Listed::~Listed() {
  const Lock lock(calls_.mutex_);
  calls_.by_request_.erase(place_);
}

void McpCalls::cancel(const std::string& caller, const Json& request_id, Wakeups& wakeups) {
  std::vector<std::string> records;
  {
    const Lock lock(mutex_);
    const auto [first, end] = by_request_.equal_range(caller + '\n' + canonical(request_id));
    for (auto found = first; found != end; ++found) {
      found->second->cancelled_ = true;
      records.push_back(found->second->record_);
    }
  }
  wakeups.notify(records);
}

std::optional<Response> screen_mcp(std::string_view method, std::string_view origin,
                                   const std::vector<std::string>& allowed_origins) {
  // The origin is never compared with the Host header, since a page that rebinds its DNS name controls both.
  const auto is_origin = [&](const std::string& allowed) {
    return absl::EqualsIgnoreCase(allowed, std::string(origin));
  };
  if (!origin.empty() && std::ranges::none_of(allowed_origins, is_origin)) {
    return response_of(
        reply_of({Code::kScopeDenied,
                  fmt::format("pages from {} may not call this gateway; see --allow-origin", in_quotes(origin))}));
  }
  if (method == "POST") return std::nullopt;
  if (method != "OPTIONS" || origin.empty()) return readable_by(origin, wrong_method("POST"));
  return readable_by(
      origin,
      {.status = 204, .headers = "Access-Control-Allow-Headers: Authorization, *\r\nAccess-Control-Max-Age: 600\r\n"});
}

mcp::IsVersioned versioned_in(Engine& engine) {
  return [&engine](const Call& call) {
    const ClassPtr definition = engine.classes().catalog()->find(call.class_name);
    const Field* field = definition ? definition->field(call.field) : nullptr;
    return field == nullptr || field->mode == Mode::kVersioned;
  };
}

Response mcp_response(const mcp::Exchange& exchange) {
  const Json body = exchange.body();
  return {.status = exchange.http_status(), .body = body.is_null() ? "" : compact(body)};
}

Response readable_by(std::string_view origin, Response response) {
  if (!origin.empty())
    response.headers +=
        fmt::format("Access-Control-Allow-Origin: {}\r\nAccess-Control-Expose-Headers: WWW-Authenticate\r\n", origin);
  return response;
}

}  // namespace kslate::http
