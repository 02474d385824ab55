#include "keystone/web_api.h"

#include <fmt/format.h>

#include "base/address.h"
#include "base/text.h"
#include "keystone/record.h"
#include "keystone/running/secrets.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

constexpr size_t kComplaintBytes = 1000;

}  // namespace

std::string ApiAnswer::complaint(std::string_view who) const {
  const Json& error = member(body, "error");
  const Json& described = error.is_object() ? error : body;
  std::string message(error.is_string() ? error.as_string() : described.text("message"));
  if (message.empty() && status != 200 && !body.is_null()) message = compact(body);
  const Json& details = member(body, "errors");
  for (const Json& detail : details.is_array() ? details.as_array() : Json::Array()) {
    const std::string_view told = detail.is_string() ? detail.as_string() : detail.text("message");
    message +=
        told.empty() ? fmt::format("; {} {}", detail.text("field"), detail.text("code")) : fmt::format("; {}", told);
  }
  // Some servers quote the key that they refuse.
  return fmt::format("{} answered HTTP {}{}{}", who, status, message.empty() ? "" : ": ",
                     utf8_prefix(Secrets().masked(message), kComplaintBytes));
}

ApiAnswer call_api(net::Request request, const std::string& token, const Json& body) {
  request.headers.insert(request.headers.end(), {{"Authorization", net::bearer(token)}, {"User-Agent", "keystone"}});
  if (!body.is_null()) {
    request.headers.emplace_back("Content-Type", "application/json");
    request.body = compact(body);
  }
  const net::Response response = net::HttpSession().send(request);
  try {
    return {response.status, parse_json(response.body), response.location};
  } catch (const JsonError&) {
    return {response.status, nullptr, response.location};
  }
}

std::string checked_base_url(std::string_view what, const std::string& url) {
  if ((!url.starts_with("https://") && !url.starts_with("http://")) || url.find_first_of("@?# ") != std::string::npos) {
    throw terminal::UsageError(fmt::format("{} must be an http:// or https:// URL, with no password or query", what));
  }
  return without_closing_slashes(url);
}

}  // namespace kslate::keystone
