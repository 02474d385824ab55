#include "rules/transitions.h"

#include <fmt/format.h>

#include <algorithm>

namespace kslate {
namespace {

Json::Array values_after(const Field& field, const Json& value) {
  const Json* listed = field.transitions->find(spelled(value));
  return listed != nullptr ? listed->as_array() : Json::Array();
}

/// The values that may follow every value of the enum. Used when the value was erased before the field had transitions.
Json::Array values_after_any(const Field& field) {
  Json::Array common = field.allowed;
  for (const Json& value : field.allowed) {
    const Json::Array next = values_after(field, value);
    std::erase_if(common, [&](const Json& candidate) { return std::ranges::count(next, candidate) == 0; });
  }
  return common;
}

}  // namespace

Json::Array next_values(const Field& field, const FieldState& current, const std::optional<Json>& value) {
  const bool is_redacted = current.version > 0 && !value;
  if (!is_redacted && (!value || std::ranges::count(field.allowed, *value) == 0)) {
    return field.initial.empty() ? field.allowed : field.initial;
  }
  if (!field.transitions) return field.allowed;
  if (!is_redacted) return values_after(field, *value);
  return current.may_become ? current.may_become->as_array() : values_after_any(field);
}

Check check_transition(const Field& field, const Json::Array& allowed, const Json& wanted, bool may_read) {
  if (std::ranges::count(allowed, wanted) > 0) return std::nullopt;
  if (!may_read) return Refusal(Code::kIllegalTransition, fmt::format("{} may not take that value now", field.name));
  return Refusal(Code::kIllegalTransition,
                 allowed.empty() ? fmt::format("{} has reached a final value", field.name)
                                 : fmt::format("{} may now become only: {}", field.name, spelled(allowed)),
                 Json::object({{"allowed", allowed}}));
}

}  // namespace kslate
