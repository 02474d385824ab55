#include "rest/routes.h"

#include <fmt/format.h>

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <set>

#include "base/text.h"
#include "model/limits.h"

namespace kslate::rest {
namespace {

std::string_view take_segment(std::string_view& pattern) {
  const std::string_view segment = pattern.substr(1, pattern.find('/', 1) - 1);
  pattern.remove_prefix(segment.size() + 1);
  return segment;
}

/// Whether the path has the pattern's shape. As far as it does, calls `bind(placeholder, segment)`.
bool matches(std::string_view pattern, const std::vector<std::string>& segments, const auto& bind) {
  for (const std::string& segment : segments) {
    if (pattern.empty()) return false;
    const std::string_view wanted = take_segment(pattern);
    if (wanted.starts_with('{')) {
      bind(wanted, segment);
    } else if (wanted != segment) {
      return false;
    }
  }
  return pattern.empty();
}

auto& part_of(auto& call, std::string_view placeholder) {
  if (placeholder == "{class}") return call.class_name;
  if (placeholder == "{id}") return call.id;
  return placeholder == "{field}" ? call.field : call.value_request;
}

std::string escaped(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

/// Browsers resolve the ids `.` and `..` even if they are percent-encoded, so a slash may stand before those.
bool is_marked_dots(std::string_view segment) { return segment == "/." || segment == "/.."; }

/// A name that would pass for marked dots gets another slash, so that it is refused as what it is.
std::string segment_for(std::string_view name) { return (is_marked_dots(name) ? "%2F" : "") + escaped(name); }

}  // namespace

Routed route(std::span<const Op> operations, std::string_view method, std::string_view target) {
  const auto url = boost::urls::parse_origin_form(target);
  if (!url) throw Refusal(Code::kMalformed, "the URL is not valid; percent-encode the id and the query's values");
  std::vector<std::string> segments;
  segments.reserve(url->segments().size());
  for (std::string segment : url->segments()) {
    if (is_marked_dots(segment)) segment.erase(0, 1);
    segments.push_back(std::move(segment));
  }

  const auto has_path = [&](Op operation) { return matches(operation->path, segments, [](auto&&...) {}); };
  for (const Op operation : operations) {
    if (operation->method != method || !has_path(operation)) continue;
    Call call{.op = operation};
    matches(operation->path, segments,
            [&](std::string_view name, const std::string& text) { part_of(call, name) = text; });
    std::set<std::string> names;
    for (const auto& parameter : url->params()) {
      if (parameter.key.empty()) continue;
      if (!names.insert(parameter.key).second)
        throw malformed(fmt::format("the query repeats {}", in_quotes(parameter.key)));
      call.members.add(parameter.key, parameter.value);
    }
    return {std::move(call)};
  }
  std::string allowed;
  for (const Op operation : operations) {
    if (has_path(operation)) allowed.append(allowed.empty() ? "" : ", ").append(operation->method);
  }
  if (allowed.empty()) throw Refusal(Code::kNotFound, "there is no such route; /v1/openapi.json lists them");
  return {.allowed_instead = allowed};
}

Request decode_with_body(Call routed, std::string_view body) {
  // The most containers that can enclose a value: a transaction, its list, and the write.
  constexpr size_t kWrappers = 3;
  Check fault;
  if (routed.op->writes() && !routed.members.as_object().empty()) {
    fault = unknown_parameter(routed.op, routed.members.as_object().front().first);
  } else if (routed.op->writes() && !body.empty()) {
    try {
      routed.members = parse_json(body, limits::kNesting + kWrappers);
    } catch (const JsonError& error) {
      fault = malformed(fmt::format("the body is not valid JSON: {}", error.what()));
    }
  }
  return decode(std::move(routed), std::move(fault));
}

std::string target_of(const Call& call) {
  std::string target;
  for (std::string_view pattern = call.op->path; !pattern.empty();) {
    const std::string_view segment = take_segment(pattern);
    target.append("/").append(segment.starts_with('{') ? segment_for(part_of(call, segment)) : std::string(segment));
  }
  if (call.op->writes()) return target;
  char separator = '?';
  for (const auto& [name, value] : call.members.as_object())
    target += fmt::format("{}{}={}", std::exchange(separator, '&'), name, escaped(text_of_parameter(value)));
  return target;
}

}  // namespace kslate::rest
