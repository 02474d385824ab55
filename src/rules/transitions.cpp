#include "rules/transitions.h"

#include <fmt/format.h>

namespace kslate {

std::optional<Refusal> check_transition(const Field& field, const std::optional<Json>& current, const Json& wanted) {
  const bool starts = !current || std::ranges::count(field.allowed, *current) == 0;
  if (starts ? field.initial.empty() : !field.transitions) return std::nullopt;
  const Json* listed = starts ? nullptr : field.transitions->find(spelled(*current));
  const Json::Array allowed = starts ? field.initial : listed != nullptr ? listed->as_array() : Json::Array();
  if (std::ranges::count(allowed, wanted) > 0) return std::nullopt;
  return Refusal(Code::kIllegalTransition,
                 allowed.empty() ? fmt::format("{} has reached a final value", field.name)
                                 : fmt::format("{} may now become only: {}", field.name, spelled(allowed)),
                 Json::object({{"allowed", allowed}}));
}

}  // namespace kslate
