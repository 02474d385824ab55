// Turns what a caller sent into the members of a typed request: step 4 of the refusal order.

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "api/request.h"
#include "api/writes.h"
#include "base/text.h"

namespace kslate {
namespace {

/// Hands out the members of an object by name. A member that is null counts as absent, except to `take`.
class ObjectReader {
 public:
  /// `what` names the object in messages.
  ObjectReader(Json object, std::string_view what) : what_(what) {
    if (!object.is_object()) throw malformed(fmt::format("{} must be a JSON object", what));
    left_ = std::move(object.as_object());
  }

  std::optional<Json> take(std::string_view name) {
    const auto found = std::ranges::find(left_, name, &Json::Member::first);
    if (found == left_.end()) return std::nullopt;
    Json value = std::move(found->second);
    left_.erase(found);
    return value;
  }

  std::optional<Json> typed(std::string_view name, bool (Json::*is)() const, std::string_view expected) {
    auto value = take(name);
    if (!value || value->is_null()) return std::nullopt;
    if (!(*value.*is)()) throw malformed(fmt::format("{} must be {}", name, expected));
    return value;
  }

  std::optional<int64_t> integer(std::string_view name, int64_t least) {
    const auto value = typed(name, &Json::is_int64, "a whole number");
    if (value && value->as_int64() < least) throw malformed(fmt::format("{} must be {} or more", name, least));
    return value ? std::optional(value->as_int64()) : std::nullopt;
  }

  std::optional<std::string> text(std::string_view name) {
    const auto value = typed(name, &Json::is_string, "a string");
    return value ? std::optional(value->as_string()) : std::nullopt;
  }

  /// Takes a string member and checks it with `check_short_text`. Empty if absent.
  std::string short_text(std::string_view name) {
    std::string value = text(name).value_or("");
    check_short_text(name, value);
    return value;
  }

  /// Takes the `record` member, which must be `CLASS/ID`. Empty if absent.
  std::string record() {
    const auto name = text("record");
    if (!name) return "";
    if (!is_name(class_of(*name)) || id_of(*name).empty())
      throw malformed("a record is named CLASS/ID, not " + in_quotes(*name));
    check_id(id_of(*name));
    return *name;
  }

  Json rest() && { return std::move(left_); }

  /// Refuses any member that nobody has asked for.
  void finish() const {
    if (left_.empty()) return;
    const std::string& name = left_.front().first;
    throw malformed(fmt::format("{} has the unknown member {}{}", what_, in_quotes(name),
                                name == "author" ? "; the author is always the authenticated identity" : ""));
  }

 private:
  std::string_view what_;
  Json::Object left_;
};

Premise decode_premise(Json item, const std::string& own_record) {
  ObjectReader members(std::move(item), "a premise");
  Premise premise{
      .field = members.short_text("field"), .kind = members.short_text("kind"), .epoch = members.short_text("epoch")};
  if (std::string record = members.record(); record != own_record) premise.record = std::move(record);
  const auto version = members.integer("version", 0);
  members.finish();
  if (premise.field.empty() || !version) throw malformed("each premise in based_on needs a field and a version");
  if (!premise.kind.empty() && !premise.is_fence()) throw malformed("a premise's kind must be \"fence\" or left out");
  premise.version = *version;
  return premise;
}

bool is_digest(std::string_view text) {
  constexpr std::string_view kPrefix = "sha256:";
  return text.size() == kPrefix.size() + 64 && text.starts_with(kPrefix) &&
         text.find_first_not_of("0123456789abcdef", kPrefix.size()) == std::string_view::npos;
}

Citation decode_citation(Json item, const std::string& what, bool may_name_store) {
  ObjectReader members(std::move(item), what);
  Citation citation{members.record(), members.short_text("digest"), may_name_store ? members.short_text("store") : ""};
  members.finish();
  if (citation.record.empty() || !is_digest(citation.digest))
    throw malformed(what + " needs a record, and a digest: sha256: and 64 lower-case hex digits");
  if (!citation.store.empty() && !is_name(citation.store))
    throw malformed(in_quotes(citation.store) + " cannot name a store");
  return citation;
}

/// Handles are separated by spaces or commas.
std::vector<Handle> decode_handles(std::string_view text) {
  std::vector<Handle> handles;
  for (re2::StringPiece rest(text.data(), text.size()); !rest.empty();) {
    static const RE2 pattern(R"([\s,]*([\w.-]+/[^/\pC]+?)@(\d+)-([0-9a-f]+)-([0-9a-f]{6})([0-9a-f]{4})(?:[\s,]+|$))");
    Handle& handle = handles.emplace_back();
    if (!RE2::Consume(&rest, pattern, &handle.record, &handle.record_version, &handle.mask, &handle.check,
                      &handle.nonce)) {
      throw malformed("seen must hold the `seen` of one or more answers, just as they gave it, not " + in_quotes(text));
    }
    if (handles.size() > limits::kHandles) throw malformed(fmt::format("seen has over {} handles", limits::kHandles));
  }
  return handles;
}

Write decode_write(Json item) {
  ObjectReader members(std::move(item), "a write");
  const std::string name = members.short_text("op");
  std::string record = members.record();
  std::string field = members.short_text("field");
  auto write = api::decode_transaction_write(name, std::move(members).rest(), record);
  if (!write) throw malformed("each write needs an op: put, append, claim, grant, spend or revoke");
  if (record.empty() || field.empty()) throw malformed("each write needs a record and a field");
  write->command.record = std::move(record);
  write->command.field = std::move(field);
  return std::move(*write);
}

/// Decodes one member of a write. It must have its parameter's JSON type.
struct FromBody {
  ObjectReader& body;
  const Parameter& parameter;
  const std::string& record;
  std::string_view name = parameter.name;

  void operator()(bool* flag) const { *flag = body.typed(name, &Json::is_bool, "true or false") == Json(true); }
  void operator()(std::optional<int64_t>* number) const { *number = body.integer(name, parameter.least); }
  void operator()(std::string* text) const { *text = body.short_text(name); }
  void operator()(std::optional<std::string>* text) const { *text = body.text(name); }
  void operator()(std::vector<Handle>* handles) const { *handles = decode_handles(body.text(name).value_or("")); }

  void operator()(std::optional<Timestamp>* time) const {
    const std::optional<std::string> text = body.text(name);
    *time = text ? parse_time(*text) : std::nullopt;
    if (text && !*time) throw malformed(fmt::format("{} must be an RFC 3339 time such as 2026-01-31T09:00:00Z", name));
  }

  void operator()(std::optional<Json>* value) const {
    *value = parameter.type.empty() ? body.take(name) : body.typed(name, &Json::is_object, "an object");
    if (*value && depth_of(**value) > limits::kNesting)
      throw malformed(fmt::format("{} is nested deeper than {} levels", name, limits::kNesting));
  }

  void operator()(std::optional<std::vector<Premise>>* premises) const {
    auto list = body.typed(name, &Json::is_array, "a list of {field, version}");
    if (!list) return;
    if (list->as_array().size() > limits::kPremises)
      throw malformed(fmt::format("{} has more than {} premises", name, limits::kPremises));
    premises->emplace();
    for (Json& item : list->as_array()) (*premises)->push_back(decode_premise(std::move(item), record));
  }

  void operator()(std::vector<Citation>* citations) const {
    auto list = body.typed(name, &Json::is_array, "a list of {record, digest}");
    if (!list) return;
    const bool is_basis = name == "basis";
    const size_t most = is_basis ? limits::kBasisRecords : limits::kCitations;
    if (list->as_array().size() > most) throw malformed(fmt::format("{} has more than {} items", name, most));
    const std::string what = fmt::format("an item of {}", name);
    for (Json& item : list->as_array()) citations->push_back(decode_citation(std::move(item), what, !is_basis));
  }

  void operator()(std::vector<Write>* writes) const {
    Json list = body.typed(name, &Json::is_array, "a list").value_or(Json::Array());
    if (list.as_array().size() > limits::kTransactionWrites)
      throw malformed(fmt::format("{} must hold from 1 to {} writes", name, limits::kTransactionWrites));
    try {
      for (Json& item : list.as_array()) writes->push_back(decode_write(std::move(item)));
    } catch (Refusal& refusal) {
      refusal.details.add("index", std::ssize(*writes));
      throw;
    }
  }

  void operator()(auto* /*other*/) const { throw std::logic_error("a write cannot have a member of this type"); }
};

/// Decodes one member of a read from its text, since a URL has no other types.
struct FromText {
  const std::string& text;
  const Parameter& parameter;

  void operator()(std::string* target) const { *target = text; }
  void operator()(std::vector<std::string>* names) const { *names = absl::StrSplit(text, ',', absl::SkipEmpty()); }

  void operator()(std::optional<int64_t>* number) const {
    *number = parse_integer(text);
    if (*number >= parameter.least) return;
    throw malformed(fmt::format("{} must be a whole number of at least {}, not {}", parameter.name,
                                std::max<int64_t>(parameter.least, 0), in_quotes(text)));
  }

  void operator()(std::optional<Timestamp>* time) const {
    *time = parse_time(text);
    if (*time) return;
    throw malformed(fmt::format("{} must be an RFC 3339 time such as 2026-01-31T09:00:00Z, with any + sent as %2B",
                                parameter.name));
  }

  void operator()(std::optional<Json>* value) const try { *value = parse_json(text); } catch (const JsonError& error) {
    throw malformed(fmt::format("{} is not valid JSON: {}", parameter.name, error.what()));
  }

  void operator()(auto* /*other*/) const { throw std::logic_error("a read cannot have a member of this type"); }
};

}  // namespace

void decode_members(const Members& members, Json given, bool is_write, const std::string& record) {
  ObjectReader reader(std::move(given), "the body");
  for (const auto& [parameter, target] : members) {
    if (is_write) {
      std::visit(FromBody{reader, parameter, record}, target);
    } else if (const std::optional<Json> value = reader.take(parameter.name)) {
      const std::string text = text_of_parameter(*value);
      if (!text.empty()) std::visit(FromText{text, parameter}, target);
    }
  }
  reader.finish();
}

std::vector<Parameter> advertised(const Members& members) {
  std::vector<Parameter> parameters;
  for (const Member& member : members) {
    if (!member.parameter.description.empty()) parameters.push_back(member.parameter);
  }
  return parameters;
}

void check_short_text(std::string_view what, std::string_view text) {
  if (text.size() > limits::kShortTextBytes)
    throw Refusal(Code::kTooLarge, fmt::format("{} is longer than {} bytes", what, limits::kShortTextBytes));
  if (!is_plain_text(text)) throw malformed(fmt::format("{} must be UTF-8 without control characters", what));
}

void check_id(std::string_view id) {
  check_short_text("the id", id);
  if (id.empty() || id.find('/') != std::string_view::npos) throw malformed("the id must not be empty or hold a /");
}

void api::check_wait(std::optional<int64_t> wait_seconds) {
  if (wait_seconds.value_or(0) < 0 || wait_seconds > limits::kWaitSeconds)
    throw malformed(fmt::format("wait_seconds must be from 0 to {}", limits::kWaitSeconds));
}

}  // namespace kslate
