#include "rules/admit.h"

#include <fmt/format.h>

#include "base/text.h"
#include "model/limits.h"
#include "rules/access.h"
#include "rules/decode.h"
#include "rules/premises.h"

namespace kslate {
namespace {

using Check = std::optional<Refusal>;

Check check_scope(const Access& access, const Principal& who, const Command& command) {
  if (command.verb == Verb::kRedact) {
    if (!access.can_redact()) return scope_denied(who, "redact");
  } else if (command.verb == Verb::kCheckpoint) {
    if (!access.holds(command.role)) return scope_denied(who, "save a checkpoint as " + in_quotes(command.role));
  } else if (command.verb == Verb::kClaim) {
    if (!access.can_claim(command.field)) return scope_denied(who, "claim " + command.field);
  } else if (command.verb == Verb::kRequest) {
    if (!access.can_request(command.field)) return scope_denied(who, "request " + command.field);
  } else if (command.verb == Verb::kSpend) {
    if (!access.can_spend(command.field)) return scope_denied(who, "spend " + command.field);
  } else if (command.verb == Verb::kDecline) {
    // Which field it is takes the request's row to tell.
    if (!access.writes_any_field()) return scope_denied(who, "decline a request");
  } else if (!access.can_write(command.field)) {
    return scope_denied(who, "write " + command.field);
  }
  return std::nullopt;
}

Check check_premise_scope(const Catalog& catalog, const RecordClass& definition, const Principal& who,
                          const Command& command) {
  for (const Premise& premise : command.premises()) {
    const Access access(catalog.of_premise(premise.record, definition), who);
    if (!access.can_read(premise.field) && !(premise.is_fence() && access.can_claim(premise.field))) {
      return scope_denied(who, "rest a write on " + premise_name(premise.record, premise.field));
    }
  }
  for (const Citation& seen : command.basis) {
    const RecordClass& other = *catalog.find(class_of(seen.record));
    if (!Access(other, who).admitted()) return no_role_in(other, who);
  }
  return std::nullopt;
}

Check check_mode(const Field& field, const Command& command) {
  if (command.verb == Verb::kRequest) {
    return field.mode != Mode::kTask
               ? Check()
               : malformed(fmt::format("{} is a task, so it has no value to request", field.name));
  }
  const Verb verb = field.holds_one_value()       ? Verb::kPut
                    : field.mode == Mode::kAppend ? Verb::kAppend
                    : field.mode == Mode::kTask   ? Verb::kClaim
                                                  : Verb::kGrant;
  if (command.verb != verb && (verb != Verb::kGrant || !command.concerns_authority())) {
    return malformed(fmt::format("the mode of {} is {}; use {}", field.name, kModes(field.mode), kVerbs(verb)));
  }
  if (field.mode == Mode::kAuthority && command.verb != Verb::kSpend && !command.expected_version) {
    return malformed(fmt::format("send the expected_version of {} that you read, or 0 if it is unwritten", field.name));
  }
  if (const int64_t seconds = command.expires_seconds.value_or(1); seconds < 1 || seconds > limits::kGrantSeconds) {
    return malformed(fmt::format("expires_seconds must be from 1 to {}", limits::kGrantSeconds));
  }
  if (field.mode == Mode::kVersioned && !command.expected_version) {
    return malformed(
        fmt::format("{} is versioned; send the expected_version that you read, or 0 if it is unwritten", field.name));
  }
  if ((field.mode == Mode::kSoft || field.mode == Mode::kAppend) && command.expected_version) {
    return malformed(fmt::format("the mode of {} is {}; leave expected_version out", field.name, kModes(field.mode)));
  }
  return std::nullopt;
}

Check check_value(const Field& field, const Json& value) {
  if (!has_type(value, field.type)) return malformed(fmt::format("value must be of type {}", kValueTypes(field.type)));
  if (!field.allowed.empty() && std::ranges::find(field.allowed, value) == field.allowed.end()) {
    return malformed("value must be one of the field's enum: " + spelled(field.allowed));
  }
  if (const auto violation = field.schema ? field.schema->violation(value) : std::nullopt) {
    return malformed(fmt::format("value does not match the field's schema: {}", *violation));
  }
  return std::nullopt;
}

Check check_lease(const Command& command) {
  const int64_t seconds = command.lease_seconds.value_or(0);
  if (seconds < 0 || seconds > limits::kLeaseSeconds) {
    return malformed(fmt::format("lease_seconds must be from 0 to {}", limits::kLeaseSeconds));
  }
  if (command.done && !command.releases()) return malformed("done goes with a release: send lease_seconds 0");
  if (command.takes_next && command.releases()) return malformed("lease_seconds must not be 0 when taking work");
  if (command.renew && command.releases()) return malformed("send renew or lease_seconds 0, which releases, not both");
  return std::nullopt;
}

Check check_sections(const RecordClass& definition, const Json& document) {
  if (!definition.checkpoint) return std::nullopt;
  std::vector<std::string> missing = definition.checkpoint->sections;
  std::erase_if(missing, [&](const std::string& section) { return document.find(section) != nullptr; });
  if (missing.empty()) return std::nullopt;
  return malformed(fmt::format("the document lacks these sections: {}", fmt::join(missing, ", ")));
}

Check check_form(const Catalog& catalog, const RecordClass& definition, const Field* field, const Command& command) {
  for (const Premise& premise : command.premises()) {
    if (premise.is_fence() &&
        catalog.of_premise(premise.record, definition).field(premise.field)->mode != Mode::kTask) {
      return malformed(fmt::format("a fence must name a task, and {} is none", premise.field));
    }
  }
  if (command.verb == Verb::kRedact || command.verb == Verb::kDecline) return std::nullopt;
  if (field == nullptr) return check_sections(definition, *command.value);
  if (auto refusal = check_mode(*field, command)) return refusal;
  if (command.verb == Verb::kClaim) return check_lease(command);
  // A spend's value need only equal its grant's.
  return command.value && command.verb != Verb::kSpend ? check_value(*field, *command.value) : std::nullopt;
}

Check check_sizes(const Command& command) {
  if (command.evidence && command.evidence->size() > limits::kEvidenceBytes) {
    return Refusal(Code::kTooLarge, fmt::format("evidence is longer than {} bytes", limits::kEvidenceBytes));
  }
  if (command.invocation && canonical(*command.invocation).size() > limits::kInvocationBytes) {
    return Refusal(Code::kTooLarge, fmt::format("invocation is longer than {} bytes", limits::kInvocationBytes));
  }
  return std::nullopt;
}

Check check_evidence(const Field* field, const Command& command) {
  const bool needed = field != nullptr
                          ? field->needs_evidence && (command.is_own_action() || command.verb == Verb::kRequest)
                          : command.verb == Verb::kRedact;
  if (!needed || (command.evidence && !is_blank(*command.evidence))) return std::nullopt;
  return Refusal(Code::kEvidenceRequired,
                 field != nullptr ? fmt::format("{} needs evidence: say what the write rests on", field->name)
                                  : "a redaction needs evidence: say why");
}

Admitted stripped(Command command, Refusal refusal) { return {as_untrusted(std::move(command)), std::move(refusal)}; }

/// Step 3 outranks step 4, so its row keeps as much of the request as can be read.
Admitted turned_away(Command command, std::string_view body, Refusal refusal) {
  const bool names_fit = id_of(command.record).size() <= limits::kLabelBytes && is_plain_text(command.record) &&
                         (!command.writes_field() || is_name(command.field));
  if (!names_fit) throw std::move(refusal);
  try {
    command = decode_command(command, parse_body(body));
  } catch (const Refusal&) {
    command.evidence.reset();
  }
  Admitted admitted = stripped(std::move(command), std::move(refusal));
  admitted.row_needs_record = true;
  return admitted;
}

}  // namespace

Command as_untrusted(Command command) {
  command.value.reset();
  command.invocation.reset();
  command.cites.clear();
  command.basis.clear();
  if (command.evidence)
    command.evidence->resize(utf8_prefix(*command.evidence, limits::kUntrustedEvidenceBytes).size());
  return command;
}

Admitted admit(const Catalog& catalog, const RecordClass& definition, const Principal& who, const Command& target,
               std::string_view body) {
  const Access access(definition, who);
  if (definition.tombstone && target.verb != Verb::kRedact) {
    return turned_away(
        target, body,
        {Code::kClassGone, fmt::format("the class {} left the policy; put it back to write", definition.name)});
  }
  if (access.roles().empty()) return turned_away(target, body, no_role_in(definition, who));

  Command command = decode_command(target, parse_body(body));
  check_names(catalog, definition, command);
  if (command.verb == Verb::kCheckpoint) command.role = access.checkpoint_role(command.role);
  const Field* field = definition.field(command.field);

  Check untrusted = check_scope(access, who, command);
  if (!untrusted) untrusted = check_premise_scope(catalog, definition, who, command);
  // A decline needs the strength of its request's field, which takes a row to tell.
  if (!untrusted && command.verb != Verb::kDecline)
    untrusted = check_strength(definition, command.writes_field() ? field : nullptr, who);
  if (untrusted) return stripped(std::move(command), std::move(*untrusted));
  auto misshapen = check_form(catalog, definition, field, command);
  if (auto refusal = check_sizes(command)) return stripped(std::move(command), misshapen.value_or(*refusal));
  auto refusal = misshapen ? std::move(misshapen) : check_evidence(field, command);
  const auto& rules = definition.checkpoint;
  const bool meets_gate =
      rules && command.writes_field() && command.field == rules->gate_field && command.value == rules->gate_value;
  return {.command = std::move(command), .refusal = std::move(refusal), .meets_gate = meets_gate};
}

}  // namespace kslate
