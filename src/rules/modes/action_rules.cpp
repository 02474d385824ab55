#include "rules/modes/action_rules.h"

#include <fmt/format.h>

#include "base/text.h"

namespace kslate {

Check ActionRules::check_credential(const Proposal& proposal) const {
  return check_strength(proposal.definition, traits(proposal.command).writes_field ? proposal.field : nullptr,
                        proposal.who);
}

Check ActionRules::check_evidence(const Proposal& proposal) const {
  const bool is_needed = traits(proposal.command).must_give_evidence && proposal.field->needs_evidence;
  if (!is_needed || !is_blank(proposal.payload.evidence.value_or(""))) return {};
  return Refusal(Code::kEvidenceRequired,
                 fmt::format("{} needs evidence: say what the write rests on", proposal.field->name));
}

int64_t ActionRules::current_version(const Command& command, const Situation& situation) const {
  return situation.state.field(command.field).version;
}

const ActionRules& rules_of(const Command& command) {
  return std::visit([](const auto& action) -> const ActionRules& { return rules_for(action); }, command.action);
}

Traits traits_of_own_value(std::string_view op) {
  return {.op = op,
          .names_field = true,
          .writes_field = true,
          .sets_value = true,
          .must_give_evidence = true,
          .must_give_premises = true,
          .infers_premises = true};
}

Check check_may_write(const Proposal& proposal) {
  if (proposal.access.can_write(proposal.command.field)) return {};
  return scope_denied(proposal.who, "write " + proposal.command.field);
}

Check check_gives_reason(const Proposal& proposal, std::string_view what) {
  if (!is_blank(proposal.payload.evidence.value_or(""))) return {};
  return Refusal(Code::kEvidenceRequired, fmt::format("{} needs evidence: say why", what));
}

Refusal wrong_mode(const Field& field) {
  const auto fitting = [&] {
    switch (field.mode) {
      case Mode::kVersioned:
      case Mode::kSoft:
        return ops::kPut;
      case Mode::kAppend:
        return ops::kAppend;
      case Mode::kTask:
        return ops::kClaim;
      case Mode::kAuthority:
        break;
    }
    return ops::kGrant;
  };
  return unfit("mode", fmt::format("the mode of {} is {}; use {}", field.name, kModes(field.mode), fitting()));
}

Check check_value(const Field& field, const Json& value) {
  if (!has_type(value, field.type))
    return unfit("type", fmt::format("value must be of type {}", kValueTypes(field.type)));
  if (!field.allowed.empty() && std::ranges::find(field.allowed, value) == field.allowed.end())
    return unfit("enum", "value must be one of the field's enum: " + spelled(field.allowed));
  if (const auto violation = field.schema ? field.schema->violation(value) : std::nullopt)
    return unfit("schema", fmt::format("value does not match the field's schema: {}", *violation));
  return {};
}

Check check_expects_nothing(const Proposal& proposal) {
  if (!proposal.command.expected_version) return {};
  return unfit("version_unwanted", fmt::format("the mode of {} is {}; leave expected_version out", proposal.field->name,
                                               kModes(proposal.field->mode)));
}

Check check_expected_version(const Command& command, const Situation& situation) {
  const FieldState& current = situation.state.field(command.field);
  const int64_t expected = command.expected_version.value_or(current.version);
  if (expected == current.version) return {};
  // A transaction's author counts its own earlier writes up from the version that it read, and cannot know of a jump.
  const FieldState& before = situation.before().field(command.field);
  if (expected == before.version + current.count() - before.count()) return {};
  return Refusal(Code::kStale, fmt::format("{} is at version {}, not {}; read it and decide again", command.field,
                                           current.version, expected));
}

}  // namespace kslate
