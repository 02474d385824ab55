#include "api/request.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/crypto.h"
#include "base/text.h"

namespace kslate {
namespace {

/// Stores keep hashes of this digest, so its format must not change.
std::string digest_of_call(const Call& call) {
  return digest_of(fmt::format("[{},{},{},{}]", canonical(call.op->name), canonical(call.class_name),
                               canonical(call.field + call.value_request), canonical(call.members)));
}

/// The trace context in the form of version 00; empty if it is not valid.
std::string checked_traceparent(const std::string& sent) {
  static const RE2 form("([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(-.*)?");
  std::string version;
  std::string trace;
  std::string parent;
  std::string flags;
  std::string more;
  if (sent.empty() || !RE2::FullMatch(sent, form, &version, &trace, &parent, &flags, &more)) return "";
  const auto is_zero = [](const std::string& id) { return id.find_first_not_of('0') == std::string::npos; };
  if (version == "ff" || (version == "00" && !more.empty()) || is_zero(trace) || is_zero(parent)) return "";
  return fmt::format("00-{}-{}-{}", trace, parent, flags);
}

void decode_into(Request& request, Call& call) {
  if (call.op->writes()) request.traceparent = checked_traceparent(call.traceparent);
  check_short_text("X-Kslate-Scope", call.label);
  check_short_text("Idempotency-Key", call.idempotency_key);
  request.label = std::move(call.label);
  request.idempotency_key = std::move(call.idempotency_key);
  if (call.op->names_value_request()) {
    const int64_t seq = parse_integer(call.value_request).value_or(0);
    if (seq < 1) throw malformed("name a request by the seq of its row, not " + in_quotes(call.value_request));
    request.target.value_request = seq;
  }
  if (request.fault) return;
  if (call.op->writes()) {
    if (!request.idempotency_key.empty()) request.digest = digest_of_call(call);
  } else {
    if (const Json* part = call.by_model ? call.members.find("part") : nullptr) {
      request.part = text_of_parameter(*part);
      call.members.erase("part");
    }
    for (const auto& [name, value] : call.members.as_object()) {
      if (std::ranges::count(call.op->parameters, name, &Parameter::name) == 0) throw unknown_parameter(call.op, name);
    }
  }
  request.typed = call.op->decode(std::move(call.members), call.record());
}

}  // namespace

Request decode(Call call, Check fault) {
  Request request{.op = call.op, .fault = std::move(fault), .by_model = call.by_model};
  try {
    decode_into(request, call);
  } catch (Refusal& refusal) {
    request.fault = std::move(refusal);
  }
  request.target.class_name = std::move(call.class_name);
  request.target.id = std::move(call.id);
  request.target.field = std::move(call.field);
  return request;
}

Refusal unknown_parameter(Op operation, std::string_view name) {
  return malformed(fmt::format("{} takes no query parameter {}", operation->name, in_quotes(name)));
}

}  // namespace kslate
