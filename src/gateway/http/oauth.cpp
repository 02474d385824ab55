#include "gateway/http/oauth.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "gateway/http/mcp_endpoint.h"
#include "json/codec.h"

namespace kslate::http {
namespace {

constexpr std::string_view kWellKnown = "/.well-known/oauth-protected-resource";

bool fits_host(char letter) {
  return absl::ascii_isalnum(letter) || std::string_view(".-_:[]").find(letter) != std::string_view::npos;
}

}  // namespace

ProtectedResource::ProtectedResource(const Options& options, std::string_view host, std::string_view target)
    : options_(options), host_(host), path_(target.substr(0, target.find('?'))) {}

std::string ProtectedResource::origin() const {
  if (!options_.public_url.empty()) return options_.public_url;
  const bool usable = !host_.empty() && std::ranges::all_of(host_, fits_host);
  return fmt::format("{}://{}", options_.scheme(), usable ? host_ : options_.listen);
}

std::optional<Response> ProtectedResource::metadata() const {
  if (!path_.starts_with(kWellKnown)) return std::nullopt;
  const std::string_view resource = path_.substr(kWellKnown.size());
  if (options_.issuers.empty() || !(resource.empty() || resource == kMcpPath)) {
    return response_of(reply_of({Code::kNotFound, "only / and /mcp have such metadata, and only with OIDC on"}));
  }
  Json document = Json::object({{"resource", origin().append(resource)},
                                {"authorization_servers", to_json(options_.issuers)},
                                {"bearer_methods_supported", Json::Array{"header"}}});
  if (!options_.oauth_scopes.empty()) document.add("scopes_supported", to_json(options_.oauth_scopes));
  Response response = json_response(document);
  response.headers = "Access-Control-Allow-Origin: *\r\n";
  return response;
}

std::string ProtectedResource::challenge() const {
  if (options_.issuers.empty()) return "WWW-Authenticate: Bearer\r\n";
  const auto& scopes = options_.oauth_scopes;
  return fmt::format("WWW-Authenticate: Bearer resource_metadata=\"{}{}{}\"{}\r\n", origin(), kWellKnown,
                     path_ == kMcpPath ? kMcpPath : "",
                     scopes.empty() ? "" : fmt::format(", scope=\"{}\"", fmt::join(scopes, " ")));
}

}  // namespace kslate::http
