#include "gateway/http/responses.h"

#include <fmt/format.h>

#include "engine/handlers.h"
#include "rest/openapi.h"
#include "rest/replies.h"
#include "rules/access.h"
#include "studio/files.h"

namespace kslate::http {

Response json_response(const Json& document, int status) {
  Response response{.status = status, .body = compact(document)};
  response.body.push_back('\n');
  if (status == 429 || status == 503) response.headers = "Retry-After: 1\r\n";
  return response;
}

Response response_of(const Reply& reply, Op operation) {
  const int status = rest::status_of(operation, reply);
  if (reply.refusal) return json_response(reply.refusal->body(), status);
  if (reply.success == Success::kNoWork) return {.status = status};
  if (!reply.stream) return json_response(reply.answer, status);
  // The second header asks proxies such as nginx to pass each piece on at once.
  return {.content_type = rest::media_type_of(operation),
          .headers = "Cache-Control: no-store\r\nX-Accel-Buffering: no\r\n",
          .stream = reply.stream};
}

Response wrong_method(std::string_view allowed) {
  Response response = json_response(malformed(fmt::format("this route takes {}", allowed)).body(), 405);
  response.headers = fmt::format("Allow: {}\r\n", allowed);
  return response;
}

Response metrics_response(Engine& engine, const Principal* who) {
  const CatalogPtr catalog = engine.classes().catalog();
  const auto may_name = [&](std::string_view name) {
    const ClassPtr definition = catalog->find(name);
    return who != nullptr && definition && Access(*definition, *who).admitted();
  };
  return {.content_type = "text/plain; version=0.0.4", .body = engine.metrics().text(may_name)};
}

std::optional<Response> public_response(Engine& engine, std::string_view target) {
  const std::string_view path = target.substr(0, target.find('?'));
  if (studio::leads_to_studio(path)) return Response{.status = 302, .headers = "Location: studio/\r\n"};
  if (const auto page = studio::page_at(path)) {
    Response response{.content_type = page->media_type, .body = std::string(page->bytes)};
    for (const auto& [name, value] : studio::kHeaders) response.headers += fmt::format("{}: {}\r\n", name, value);
    return response;
  }

  if (path == "/v1/openapi.json") {
    static const Json document = rest::openapi_document(operations());
    return json_response(document);
  }
  if (path != "/healthz" && path != "/readyz") return std::nullopt;
  try {
    if (path == "/readyz") engine.store().check_ready();
    return json_response(Json::object({{"ok", true}}));
  } catch (const Refusal& refusal) {
    return response_of(reply_of(refusal));
  }
}

}  // namespace kslate::http
