#include "gateway/http/routes.h"

#include <fmt/format.h>

#include <boost/url/parse.hpp>

#include "base/text.h"

namespace kslate::http {
namespace {

/// Whether the path has the pattern's shape. As far as it does, calls `bind(placeholder, segment)`.
bool matches(std::string_view pattern, const std::vector<std::string>& segments, const auto& bind) {
  for (const std::string& segment : segments) {
    if (pattern.empty()) return false;
    const std::string_view wanted = pattern.substr(1, pattern.find('/', 1) - 1);
    pattern.remove_prefix(wanted.size() + 1);
    if (wanted.starts_with('{')) {
      bind(wanted, segment);
    } else if (wanted != segment) {
      return false;
    }
  }
  return pattern.empty();
}

std::string& part_of(Call& call, std::string_view placeholder) {
  if (placeholder == "{class}") return call.class_name;
  if (placeholder == "{id}") return call.id;
  return placeholder == "{field}" ? call.field : call.request;
}

}  // namespace

Route route(std::string_view method, std::string_view target) {
  const auto url = boost::urls::parse_origin_form(target);
  if (!url) throw Refusal(Code::kMalformed, "the URL is not valid; percent-encode the id and the query's values");
  std::vector<std::string> segments;
  segments.reserve(url->segments().size());
  for (std::string segment : url->segments()) segments.push_back(std::move(segment));

  std::string allowed;
  for (const Operation& operation : operations()) {
    if (!matches(operation.path, segments, [](auto&&...) {})) continue;
    if (operation.method != method) {
      allowed.append(allowed.empty() ? "" : ", ").append(operation.method);
      continue;
    }
    Call call{.op = operation.op};
    matches(operation.path, segments,
            [&](std::string_view name, const std::string& text) { part_of(call, name) = text; });
    for (const auto& parameter : url->params()) {
      if (!parameter.key.empty() && !call.query.emplace(parameter.key, parameter.value).second) {
        throw Refusal(Code::kMalformed, fmt::format("the query repeats {}", in_quotes(parameter.key)));
      }
    }
    return {std::move(call)};
  }
  if (allowed.empty()) throw Refusal(Code::kNotFound, "there is no such route; /v1/openapi.json lists them");
  return {.allowed_instead = allowed};
}

}  // namespace kslate::http
