#include "api/call.h"

#include <fmt/format.h>

#include "base/text.h"
#include "model/limits.h"

namespace kslate {

void Call::take_path(Json& members) {
  if (operation_of(op).names_record()) {
    const std::string_view name = members.text("record");
    if (id_of(name).empty()) throw malformed("name the record as CLASS/ID, not " + in_quotes(name));
    class_name = class_of(name);
    id = id_of(name);
    members.erase("record");
  }
  if (operation_of(op).names_field()) {
    field = members.text("field");
    members.erase("field");
  }
  if (const Json* seq = operation_of(op).names_request() ? members.find("request") : nullptr) {
    request = compact(*seq);
    members.erase("request");
  }
}

void Call::set_members(const Json& members) {
  if (operation_of(op).writes()) {
    body = compact(members);
    return;
  }
  for (const auto& [name, value] : members.as_object())
    query[name] = value.is_string() ? value.as_string() : compact(value);
}

std::string Call::parameter(std::string_view name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

std::optional<int64_t> Call::number(std::string_view name, int64_t least) const {
  const std::string text = parameter(name);
  if (text.empty()) return std::nullopt;
  const auto value = parse_integer(text);
  if (!value || *value < least) {
    throw Refusal(Code::kMalformed,
                  fmt::format("{} must be a whole number of at least {}, not {}", name, least, in_quotes(text)));
  }
  return value;
}

int64_t Call::request_seq() const {
  const int64_t seq = parse_integer(request).value_or(0);
  if (seq < 1) throw malformed("name a request by the seq of its row, not " + in_quotes(request));
  return seq;
}

Call call_on(Op op, std::string_view record, std::string_view field) {
  return {.op = op,
          .class_name = std::string(class_of(record)),
          .id = std::string(id_of(record)),
          .field = std::string(field)};
}

int64_t Call::page_size() const {
  return std::min(number("limit", 1).value_or(limits::kDefaultPageRows), limits::kPageRows);
}

Reply reply_of(const Refusal& refusal) { return {kind_of(refusal.code).http_status, refusal.body()}; }

}  // namespace kslate
