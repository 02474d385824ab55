#include "rules/admit.h"

#include <fmt/format.h>

#include "api/request.h"
#include "base/text.h"
#include "model/limits.h"
#include "rules/modes/action_rules.h"
#include "rules/needs.h"

namespace kslate {
namespace {

/// Refuses a caller that has no role in the class. Step 3 outranks step 4, so this applies even to a write that could
/// not be decoded. If the write's names are unfit to store, the refusal is thrown and leaves no row.
Admission turned_away(const Command& command, Refusal refusal) {
  const bool names_fit = id_of(command.record).size() <= limits::kShortTextBytes && is_plain_text(command.record) &&
                         (!traits_of(command).writes_field || is_name(command.field));
  if (!names_fit) throw std::move(refusal);
  return {.refusal = std::move(refusal), .keeps_payload = false, .row_needs_record = true};
}

/// `what` is the part of the command that names the record.
void check_class_is_known(const Catalog& catalog, std::string_view record, std::string_view what) {
  if (!catalog.find(class_of(record)))
    throw malformed(fmt::format("{} names the unknown class {}", what, in_quotes(class_of(record))));
}

/// Checks the id, and every class and field that the command names.
void check_names(const Catalog& catalog, const RecordClass& definition, const Command& command, const Traits& traits) {
  if (!command.is<action::Claim>() || !command.as<action::Claim>().takes_next) {
    const std::string_view id = id_of(command.record);
    check_id(id);
    if (!traits.erases && definition.matches_id && !definition.matches_id(id))
      throw malformed("id does not match the class idPattern");
  }
  if (traits.names_field) known_field(definition, command.field);
  for (const Handle& handle : command.seen) {
    check_id(id_of(handle.record));
    check_class_is_known(catalog, handle.record, "seen");
  }
  for (const Citation& seen : command.basis) check_class_is_known(catalog, seen.record, "the basis");
  for (const Premise& premise : command.premises()) {
    if (!premise.record.empty()) check_class_is_known(catalog, premise.record, "a premise");
    known_field(catalog.of_premise(premise.record, definition), premise.field);
  }
}

Check check_may_read_grounds(const Catalog& catalog, const Proposal& proposal) {
  const Principal& who = proposal.who;
  for (const Premise& premise : proposal.command.premises()) {
    const Access access(catalog.of_premise(premise.record, proposal.definition), who);
    if (!access.can_read(premise.field) && !(premise.is_fence() && access.can_claim(premise.field)))
      return scope_denied(who, "rest a write on " + premise_name(premise.record, premise.field));
  }
  for (const Citation& seen : proposal.command.basis) {
    const RecordClass& other = *catalog.find(class_of(seen.record));
    if (!Access(other, who).admitted()) return no_role_in(other, who);
  }
  return {};
}

Check check_fences(const Catalog& catalog, const Proposal& proposal) {
  for (const Premise& premise : proposal.command.premises()) {
    const Field& field = *catalog.of_premise(premise.record, proposal.definition).field(premise.field);
    if (premise.is_fence() && field.mode != Mode::kTask)
      return unfit("fence", fmt::format("a fence must name a task, and {} is none", premise.field));
  }
  return {};
}

Check check_sizes(const Payload& payload) {
  if (payload.evidence && payload.evidence->size() > limits::kEvidenceBytes)
    return Refusal(Code::kTooLarge, fmt::format("evidence is longer than {} bytes", limits::kEvidenceBytes));
  if (payload.invocation && canonical(*payload.invocation).size() > limits::kInvocationBytes)
    return Refusal(Code::kTooLarge, fmt::format("invocation is longer than {} bytes", limits::kInvocationBytes));
  return {};
}

}  // namespace

Admission admit(const Catalog& catalog, const RecordClass& definition, const Principal& who, const Write& write) {
  const Command& command = write.command;
  const ActionRules& rules = rules_of(command);
  const Traits traits = rules.traits(command);
  const Access access(definition, who);
  if (definition.tombstone && !traits.erases) {
    return turned_away(command, {Code::kClassGone,
                                 fmt::format("the class {} left the policy; put it back to write", definition.name)});
  }
  if (access.roles().empty()) return turned_away(command, no_role_in(definition, who));
  if (write.fault) throw Refusal(*write.fault);
  check_names(catalog, definition, command, traits);

  const Proposal proposal{definition, who, access, command, write.payload, definition.field(command.field)};
  Check refusal = rules.check_rights(proposal);
  if (!refusal) refusal = check_may_read_grounds(catalog, proposal);
  if (!refusal) refusal = rules.check_credential(proposal);
  if (refusal) return {.refusal = std::move(refusal), .keeps_payload = false};

  refusal = check_fences(catalog, proposal);
  if (!refusal) refusal = rules.check_form(proposal);
  if (const Check too_large = check_sizes(write.payload))
    return {.refusal = refusal.value_or(*too_large), .keeps_payload = false};
  if (!refusal) refusal = rules.check_evidence(proposal);

  const bool sets_needs = !refusal && command.is<action::Put>() && definition.holds_needs(command.field);
  const auto& gate = definition.checkpoint;
  return {.refusal = std::move(refusal),
          .meets_gate = gate && traits.writes_field && command.field == gate->gate_field &&
                        write.payload.value == gate->gate_value,
          .needs = sets_needs ? *needs_in(*write.payload.value, definition.name) : std::vector<std::string>()};
}

Payload remnant_of(const Payload& payload) {
  if (!payload.evidence) return {};
  return {.evidence = std::string(utf8_prefix(*payload.evidence, limits::kUntrustedEvidenceBytes))};
}

const Field& known_field(const RecordClass& definition, std::string_view name) {
  const Field* field = definition.field(name);
  if (field != nullptr) return *field;
  std::vector<std::string_view> names;
  names.reserve(definition.fields.size());
  for (const Field& known : definition.fields) names.push_back(known.name);
  throw malformed(fmt::format("the class {} has no field {}; its fields are: {}", definition.name, in_quotes(name),
                              some_of(names)));
}

}  // namespace kslate
