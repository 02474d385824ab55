#include "rules/access.h"

#include <fmt/format.h>

#include <algorithm>

namespace kslate {

bool identity_matches(std::string_view pattern, std::string_view identity) {
  // The colon after the provider also ends a segment, so that `apikey:*` matches any API key.
  for (char separator = ':';; separator = '/') {
    const size_t pattern_end = pattern.find(separator);
    const size_t identity_end = identity.find(separator);
    const auto wanted = pattern.substr(0, pattern_end);
    const auto segment = identity.substr(0, identity_end);
    if (wanted == "*" ? segment.empty() : wanted != segment) return false;
    if (pattern_end == std::string_view::npos || identity_end == std::string_view::npos) {
      return pattern_end == identity_end;
    }
    pattern.remove_prefix(pattern_end + 1);
    identity.remove_prefix(identity_end + 1);
  }
}

Access::Access(const RecordClass& definition, const Principal& who)
    : definition_(definition), reads_everything_(who.reads_everything) {
  const auto fits = [&](const std::string& pattern) { return identity_matches(pattern, who.identity); };
  for (const Role& role : definition.roles) {
    if (std::ranges::any_of(role.identities, fits)) roles_.push_back(&role);
  }
}

bool Access::holds(std::string_view role) const {
  return reads_everything_ || std::ranges::any_of(roles_, [&](const Role* held) { return held->name == role; });
}

bool Access::grants(FieldList Role::* list, std::string_view field) const {
  return std::ranges::any_of(roles_, [&](const Role* role) {
    return std::ranges::any_of(role->*list, [&](const std::string& name) { return name == "*" || name == field; });
  });
}

bool Access::can_read_every_field() const {
  return std::ranges::all_of(definition_.fields, [&](const Field& field) { return can_read(field.name); }) &&
         std::ranges::all_of(definition_.former_fields, [&](const std::string& name) { return can_read(name); });
}

bool Access::can_see(const Row& row) const {
  // A checkpoint has no field, nor has its redaction or a refused redaction.
  return row.field.empty() ? holds(row.role) || can_read_every_field() : can_read(row.field);
}

std::string Access::checkpoint_role(std::string_view named) const {
  if (!named.empty()) return std::string(named);
  if (roles_.size() == 1) return roles_.front()->name;
  throw Refusal(Code::kMalformed, fmt::format("name a role: the caller has {} in this class", roles_.size()));
}

Check check_strength(const RecordClass& definition, const Field* field, const Principal& who) {
  const Strength required = field != nullptr && field->min_strength ? *field->min_strength : definition.min_strength;
  if (who.strength >= required) return std::nullopt;
  return Refusal(Code::kWeakIdentity,
                 fmt::format("write with a credential that is {} or stronger", kStrengths(required)),
                 Json::object({{"required", kStrengths(required)}, {"presented", kStrengths(who.strength)}}));
}

Refusal no_role_in(const RecordClass& definition, const Principal& who) {
  return {Code::kScopeDenied,
          fmt::format("{} has no role in the class {}; add it to one in the policy", who.identity, definition.name)};
}

Refusal scope_denied(const Principal& who, std::string_view action) {
  return {Code::kScopeDenied,
          fmt::format("{} may not {}; its roles in the policy do not allow it", who.identity, action)};
}

}  // namespace kslate
