#include "gateway/mcp/arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/writes.h"
#include "base/text.h"
#include "model/limits.h"

namespace kslate::mcp {
namespace {

/// Whether the value is one that clients fill in for an argument that the model left out.
bool is_placeholder(const Json& given) {
  static const Json::Array placeholders{nullptr, 0, "", false, Json::Array(), Json::object()};
  return std::ranges::find(placeholders, given) != placeholders.end();
}

Json parsed(std::string_view name, const Json& given) {
  if (!given.is_string() || given.as_string().empty()) return given;
  try {
    return parse_json(given.as_string(), limits::kNesting);
  } catch (const JsonError& error) {
    throw malformed(fmt::format("{} is not valid JSON: {}", name, error.what()));
  }
}

/// Parses a list of premises or citations. Empty if every item is a placeholder.
Json::Array items_of(const std::string& name, const Json& given) {
  Json::Array premises;
  for (const Json& item : given.is_array() ? given.as_array() : Json::Array{given}) {
    Json premise = parsed("an item of " + name, item);
    if (premise.is_object()) {
      const Json* version = premise.find("version");
      const Json number = version == nullptr ? Json() : parsed("a premise's version", *version);
      if (version != nullptr) premise.set("version", number);
      std::erase_if(premise.as_object(), [](const Json::Member& member) { return is_placeholder(member.second); });
      if (!premise.as_object().empty() && number == Json(0)) premise.add("version", 0);
    }
    if (!is_placeholder(premise)) premises.push_back(std::move(premise));
  }
  return premises;
}

constexpr auto kGuardWords =
    std::to_array<std::string_view>({"expect", "version", "premise", "fence", "handle", "based"});

/// Hosts add arguments of their own, which are ignored. But ignoring a guard that is misplaced or mistyped would let
/// the write through unguarded.
void check_unknown(const Tool& tool, const std::string& name, const std::vector<Parameter>& parameters) {
  std::vector<std::string_view> own;
  own.reserve(parameters.size());
  for (const Parameter& parameter : parameters) own.push_back(parameter.name);
  const auto is_in_name = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  const bool is_meant = !nearest_name(name, own).empty() || std::ranges::count(argument_names(), name) > 0 ||
                        std::ranges::any_of(kGuardWords, is_in_name);
  if (!is_meant) return;
  throw malformed(
      fmt::format("{} takes no argument {}; its arguments are: {}", tool.name, in_quotes(name), some_of(own)));
}

/// Joins a list of handles into one string. Any other value is returned unchanged.
Json joined(const Json& handles) {
  if (!handles.is_array() || !std::ranges::all_of(handles.as_array(), &Json::is_string)) return handles;
  std::string text;
  for (const Json& handle : handles.as_array()) text.append(handle.as_string()).append(" ");
  return text;
}

/// The arguments that were really given, each as the type that HTTP takes.
Json given_arguments(const Tool& tool, const Json& arguments) {
  std::vector<Parameter> parameters = tool.parameters();
  for (const char* name : {"scope", "idempotency_key"}) {
    if (std::ranges::count(parameters, name, &Parameter::name) == 0) parameters.push_back({name, "string"});
  }
  Json given = Json::object();
  for (const auto& [name, sent] : arguments.as_object()) {
    if (is_placeholder(sent)) continue;
    const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
    if (parameter == parameters.end()) {
      check_unknown(tool, name, parameters);
      continue;
    }
    Json value = parameter->type == "string" ? sent : parsed(name, sent);
    if (name == "seen") value = joined(sent);
    if (parameter->type == "array") value = items_of(name, value);
    if (!is_placeholder(value)) given.add(name, std::move(value));
  }
  for (const Parameter& parameter : parameters) {
    if (parameter.required && given.find(parameter.name) == nullptr)
      throw malformed(fmt::format("{} needs {}", tool.name, parameter.name));
  }
  return given;
}

std::string take_text(Json& given, std::string_view name) {
  const Json* found = given.find(name);
  if (found != nullptr && !found->is_string()) throw malformed(fmt::format("{} must be text", name));
  std::string text(given.text(name));
  given.erase(name);
  return text;
}

void settle_value(Json& given) {
  const Json* as_json = given.find("value_json");
  if ((as_json == nullptr) == (given.find("value") == nullptr)) {
    throw malformed(
        R"(give either value, for text, or value_json, for any other JSON as text; the empty text is value_json "\"\"")");
  }
  if (as_json == nullptr) return;
  Json value = parsed("value_json", *as_json);
  given.erase("value_json");
  given.add("value", std::move(value));
}

/// Takes out of the arguments what HTTP has in the path and the headers.
Call addressed(const Tool& tool, Json given) {
  Call call{.op = tool.operation,
            .class_name = take_text(given, "class"),
            .label = take_text(given, "scope"),
            .idempotency_key = take_text(given, "idempotency_key"),
            .by_model = true};
  call.members = std::move(given);
  call.take_path_from_members();
  if (tool.wider_operation != nullptr && (call.op->names_field() ? call.field : call.class_name).empty())
    call.op = tool.wider_operation;
  return call;
}

}  // namespace

Call call_of(const Tool& tool, const Json& arguments, const IsVersioned& is_versioned) {
  if (!arguments.is_object()) throw malformed("the arguments must be an object");
  Call call = addressed(tool, given_arguments(tool, arguments));
  Json& given = call.members;
  for (const auto& [name, value] : tool.defaults) {
    if (given.find(name) == nullptr) given.add(name, value);
  }
  if (std::ranges::count(tool.arguments, "value_json") > 0) settle_value(given);
  const Json* expected = arguments.find("expected_version");
  if (expected != nullptr && parsed("expected_version", *expected) == Json(0) &&
      (call.op == op<api::Grant>() || (call.op == op<api::Put>() && is_versioned(call)))) {
    given.add("expected_version", 0);
  }
  // A model sends -1 for an `after` of 0, since 0 would count as a placeholder.
  if (const Json* after = given.find("after"); after != nullptr && *after == Json(-1)) given.set("after", 0);
  if (const Json* wait = given.find("wait_seconds"); wait != nullptr && wait->is_int64())
    given.set("wait_seconds", std::min(wait->as_int64(), limits::kModelWaitSeconds));

  return call;
}

}  // namespace kslate::mcp
