#include "keystone/web_api.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/address.h"
#include "base/text.h"
#include "cli/usage_error.h"
#include "keystone/record.h"

namespace kslate::keystone {
namespace {

constexpr size_t kComplaintBytes = 1000;

}  // namespace

std::string ApiAnswer::complaint(std::string_view who) const {
  const Json& error = member(body, "error");
  const std::string_view message =
      error.is_string() ? error.as_string() : (error.is_object() ? error : body).text("message");
  return fmt::format("{} answered HTTP {}{}{}", who, status, message.empty() ? "" : ": ",
                     utf8_prefix(message, kComplaintBytes));
}

ApiAnswer call_api(net::Request request, const std::string& token, const Json& body) {
  request.headers.insert(request.headers.end(), {{"Authorization", net::bearer(token)}, {"User-Agent", "keystone"}});
  if (!body.is_null()) {
    request.headers.emplace_back("Content-Type", "application/json");
    request.body = compact(body);
  }
  net::Response response = net::HttpSession().send(request);
  // Some servers quote the key that they refuse.
  if (response.status >= 400 && !token.empty()) absl::StrReplaceAll({{token, "(the key)"}}, &response.body);
  try {
    return {response.status, parse_json(response.body)};
  } catch (const JsonError&) {
    return {response.status};
  }
}

std::string checked_base_url(std::string_view what, const std::string& url) {
  if ((!url.starts_with("https://") && !url.starts_with("http://")) || url.find_first_of("@?# ") != std::string::npos) {
    throw cli::UsageError(fmt::format("{} must be an http:// or https:// URL, with no password or query", what));
  }
  return without_closing_slashes(url);
}

}  // namespace kslate::keystone
