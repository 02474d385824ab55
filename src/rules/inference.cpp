#include "rules/inference.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/limits.h"
#include "rules/access.h"
#include "rules/handles.h"
#include "rules/modes/action_rules.h"

namespace kslate {
namespace {

/// What the author has seen of one field.
struct Sight {
  int64_t version = 0;
  std::string epoch;
  bool is_fresh = true;
  /// The last part of the handle that this sight comes from; empty if it comes from a stored read.
  std::string handle;
};

/// By record, then by field.
using Sights = std::map<std::string, std::map<std::string, Sight, std::less<>>, std::less<>>;

Refusal read_again(std::string_view reason, std::string message) {
  return {Code::kStalePremise, std::move(message), Json::object({{"reason", reason}, {"moved", Json::Array()}})};
}

/// Whether premises are still inferred. A program's `based_on` replaces the inferred premises, unless it has only
/// fences. A model's adds to them, since a model lists only the premises that it thinks of.
bool leaves_inference_on(const Command& command) {
  return command.by_model || !command.based_on ||
         (!command.based_on->empty() && std::ranges::all_of(*command.based_on, &Premise::is_fence));
}

bool is_fenced(const Command& command, std::string_view task) {
  return std::ranges::any_of(command.premises(),
                             [&](const Premise& item) { return item.is_fence() && item.is_on(task); });
}

/// When the author took the oldest of its claims on the record; nothing if it holds none.
std::optional<Timestamp> holding_since(const Command& command, const Situation& situation) {
  const auto& claims = situation.label.here->claims;
  std::optional<Timestamp> since;
  for (const auto& [name, task] : situation.before().fields) {
    if (task.holder != situation.who.identity) continue;
    const auto own = claims.find(name);
    const bool under_label = own != claims.end() && own->second.version == task.version;
    // A claim with an instance may be that of another agent with the same key.
    if (!under_label && !task.instance.empty() && !is_fenced(command, name) && command.field != name) continue;
    Timestamp taken = under_label ? own->second.at : *task.at + Duration(task.clock_lead.value_or(0));
    // After the clock has stepped back, a row's time can lie in the future, and is then ignored.
    if (taken > situation.time.now) taken = {};
    since = std::min(since.value_or(taken), taken);
  }
  return since;
}

void add_reads(Sights& sights, const std::string& record, const LabelledRead& read, Timestamp since,
               const Situation& situation) {
  for (const auto& [field, seen] : read.fields) {
    if (seen.at < since || (seen.is_piece && seen.version == situation.premised(record).field(field).version)) continue;
    sights[record][field] = {seen.version, seen.epoch,
                             situation.time.now - seen.at <= situation.definition.inference_window};
  }
}

const RecordClass& class_of_record(const std::string& record, const Situation& situation) {
  return record == situation.state.record ? situation.definition : *situation.catalog->find(class_of(record));
}

/// A handle outranks the stored reads of the fields that it names. The newest handles must be added first.
Check add_handle(Sights& sights, const Handle& handle, const Situation& situation) {
  const RecordClass& definition = class_of_record(handle.record, situation);
  if (!Access(definition, situation.who).admitted()) return no_role_in(definition, situation.who);
  const RecordState& state = situation.premised(handle.record);
  const auto fields = fields_of(handle, definition, state);
  if (!fields) {
    return read_again("unknown_handle",
                      fmt::format("seen is not from {} as it now is; read it and decide again", handle.record));
  }
  const LabelledRead* own = handle.record == situation.state.record ? situation.label.here : nullptr;
  const std::string name = handle.check + handle.nonce;
  for (const Field* field : *fields) {
    Sight& sight = sights[handle.record][field->name];
    if (!sight.handle.empty()) continue;
    // One decision can be several writes on one handle, and the first must not make the others stale.
    const bool wrote_it =
        own != nullptr && own->fields.contains(field->name) && own->fields.at(field->name).written_on == name;
    sight = {wrote_it ? own->fields.at(field->name).version
                      : situation.version_then(state, field->name, handle.record_version),
             state.epoch, true, name};
  }
  return std::nullopt;
}

/// Whether what was seen of a field becomes a premise. `record` is empty for the written record. A task's inputs are
/// always premises of the release that finishes it.
bool counts(const Field& field, const std::string& record, const Command& command, const Situation& situation) {
  const auto is_on_it = [&](const Premise& premise) { return premise.record == record && premise.field == field.name; };
  if (std::ranges::any_of(command.premises(), is_on_it)) return false;
  if (!record.empty()) return field.infer;
  if (field.name == command.field) return false;
  return field.infer || (traits_of(command).finishes_task &&
                         std::ranges::count(situation.definition.field(command.field)->reopen_on, field.name) > 0);
}

/// Adds a fence for each of the label's claims that has passed to another holder. The fence fails, which tells the
/// caller of the loss. After that the label may write like any other caller, but never finish the task.
void add_lost_fences(Grounds& grounds, const Command& command, const Situation& situation) {
  for (const auto& [name, claim] : situation.label.here->claims) {
    const FieldState& task = situation.before().field(name);
    const bool last_was_own = task.author == situation.who.identity &&
                              count_up_to(task.skips, claim.version) + 1 == task.count() && task.holder.empty();
    const bool is_lost = task.version > claim.version && !last_was_own && !is_skipped(task.skips, claim.version);
    if (!is_lost || (claim.told && name != command.field) || is_fenced(command, name)) continue;
    grounds.premises.push_back(
        {.field = name, .version = claim.version, .kind = std::string(kFence), .inferred = true});
  }
}

void add_premises(Grounds& grounds, const Sights& sights, const Command& command, const Situation& situation) {
  for (const auto& [record, by_field] : sights) {
    const bool is_here = record == situation.state.record;
    const RecordClass& definition = class_of_record(record, situation);
    const Access access(definition, situation.who);
    for (const Field& field : definition.fields) {
      const auto found = by_field.find(field.name);
      if (found == by_field.end() || !access.can_read(field.name) ||
          !counts(field, is_here ? "" : record, command, situation))
        continue;
      const Sight& sight = found->second;
      grounds.premises.push_back({.field = field.name,
                                  .version = sight.version,
                                  .epoch = is_here && sight.epoch == situation.state.epoch ? "" : sight.epoch,
                                  .inferred = true,
                                  .record = is_here ? "" : record});
      grounds.has_fresh_premise = grounds.has_fresh_premise || sight.is_fresh;
    }
  }
}

/// The latest time at which the label may have made a read of this record that is no longer stored.
std::optional<Timestamp> reads_lost_until(const Situation& situation) {
  const LabelMemory& label = situation.label;
  const RecordState& state = situation.before();
  const Timestamp created = state.created_at ? *state.created_at + situation.time.lead : situation.time.now;
  std::optional<Timestamp> until;
  // A restore loses the reads since its backup, and with them any trace of their labels.
  if (label.restored_at && created < *label.restored_at + limits::kReadsKept) until = label.restored_at;
  if (!label.forgotten) return until;
  const bool could_be_read =
      label.had_earlier_life ||
      (state.exists() && (label.forgotten->found_none || state.created_at <= label.forgotten->created_at));
  return could_be_read ? std::max(until, std::optional(label.forgotten->at)) : until;
}

/// Whether the write could rest on a field of its record for which no read is kept.
bool lacks_a_sight(const Sights& sights, const Command& command, const Situation& situation) {
  const RecordState& state = situation.before();
  const auto here = sights.find(state.record);
  // With `expected_version` 0 or a read that found no record, the write is known to expect a new record.
  if (!state.exists() && (command.expected_version == 0 || here != sights.end())) return false;
  const Access access(situation.definition, situation.who);
  return std::ranges::any_of(situation.definition.fields, [&](const Field& field) {
    if (!access.can_read(field.name) || !counts(field, "", command, situation)) return false;
    if (state.exists() && state.field(field.name).version == 0) return false;
    if (here == sights.end() || !here->second.contains(field.name)) return true;
    // For a model, a later stored read does not replace the lost one; only a handle does.
    return command.by_model && here->second.at(field.name).handle.empty();
  });
}

/// A label that may have lost a read is refused until it has been told so, and has read the record since.
Check check_remembered(const Sights& sights, std::optional<Timestamp> claimed_at, const Command& command,
                       const Situation& situation) {
  const LabelMemory& label = situation.label;
  std::optional<Timestamp> lost = reads_lost_until(situation);
  if (lost && !lacks_a_sight(sights, command, situation)) lost.reset();
  if (claimed_at && label.forgotten && label.forgotten->at > *claimed_at) {
    lost = std::max(lost, std::optional(label.forgotten->at));
  }
  if (!lost || (label.here->warned_at > lost && label.here->last_read_at() > label.here->warned_at))
    return std::nullopt;
  return read_again(kForgottenReason,
                    "the gateway no longer has all that was read under this label; read the record, "
                    "and whatever else you relied on, and decide again");
}

/// Adds what the label has read of the record and, during a claim on it, of others. Returns when that claim began.
std::optional<Timestamp> add_labelled_reads(Sights& sights, const Command& command, const Situation& situation) {
  const std::optional<Timestamp> claimed_at = holding_since(command, situation);
  if (claimed_at) {
    for (const auto& [record, read] : situation.label.read_since(*claimed_at)) {
      if (record != situation.state.record) add_reads(sights, record, *read, *claimed_at, situation);
    }
  }
  add_reads(sights, situation.state.record, *situation.label.here, {}, situation);
  return claimed_at;
}

}  // namespace

Grounds grounds_of(const Command& command, const Situation& situation) {
  const RecordState& state = situation.state;
  const LabelledRead* here = situation.label.here;
  const Traits traits = traits_of(command);
  Grounds grounds{.premises = command.premises(),
                  .has_fresh_premise = !std::ranges::all_of(command.premises(), &Premise::is_fence),
                  .lacks_read = here != nullptr && traits.sets_value && here->fields.empty() && command.seen.empty(),
                  .replaced_version = state.field(command.field).version};
  const bool uses_label = here != nullptr && traits.infers_premises && leaves_inference_on(command);
  if (!uses_label && command.seen.empty()) return grounds;

  Sights sights;
  const auto claimed_at = uses_label ? add_labelled_reads(sights, command, situation) : std::nullopt;
  if (sights.size() > limits::kRecordsReadInClaim + 1) {
    grounds.unknown =
        Refusal(Code::kPremiseRequired,
                fmt::format("over {} records were read during this claim; read what matters under a new scope",
                            limits::kRecordsReadInClaim));
    return grounds;
  }
  std::vector<Handle> handles = command.seen;
  std::ranges::sort(handles, std::greater(), &Handle::record_version);
  for (const Handle& handle : handles) {
    grounds.unknown = add_handle(sights, handle, situation);
    if (grounds.unknown) return grounds;
  }
  add_premises(grounds, sights, command, situation);
  if (uses_label) add_lost_fences(grounds, command, situation);
  if (uses_label) grounds.unknown = check_remembered(sights, claimed_at, command, situation);
  if (const Sight& written = sights[state.record][command.field]; written.version == grounds.replaced_version) {
    grounds.written_on = written.handle;
  }
  return grounds;
}

int64_t record_version_read(const Situation& situation) {
  const RecordState& state = situation.state;
  int64_t read = state.record_version;
  if (situation.label.here == nullptr) return read;
  for (const auto& [field, seen] : situation.label.here->fields) {
    if (seen.version != state.field(field).version) read = std::min(read, seen.record_version);
  }
  return read;
}

}  // namespace kslate
