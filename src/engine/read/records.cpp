#include "engine/read/records.h"

#include <fmt/format.h>

#include "base/text.h"
#include "engine/chains/chain_walk.h"
#include "engine/read/tasks.h"
#include "engine/read/values.h"
#include "model/limits.h"
#include "rules/apply.h"
#include "rules/premises.h"

namespace kslate {
namespace {

constexpr int kResumeAttempts = 20;

constexpr size_t kQuickReadBytes = 64 << 10;

/// Whether the field's current version was written in that transaction.
bool written_in(const Reading& reading, const RecordState& state, const std::string& field, const std::string& txn) {
  return !txn.empty() && state.field(field).version > 0 && current_value(reading, state, field)->txn == txn;
}

/// The value's premises that have moved since. Other records are judged as they stand, and only where the caller may
/// read the field.
std::vector<Moved> outdated_premises(const Reading& reading, const RecordState& state, const Field& field,
                                     const CheckedValue& value) {
  static const RecordState missing;
  std::vector<Moved> outdated;
  for (const Premise& premise : value.based_on) {
    const bool foreign = !premise.record.empty();
    if (premise.is_fence() || premise.is_on(field.name)) continue;
    if (foreign && (reading.is_past || !reading.can_read(premise.record, premise.field))) continue;
    const StatePtr other = foreign ? reading.premised_chain(premise.record) : nullptr;
    const RecordState& elsewhere = other ? *other : missing;
    const RecordState& premised = foreign ? elsewhere : state;
    auto moved = moved_premise(premise, premised, value.shown.author);
    // A grant is outdated even by a write of its own transaction.
    if (moved && (value.is_grant || !written_in(reading, premised, premise.field, value.txn)))
      outdated.push_back(std::move(*moved));
  }
  return outdated;
}

/// Whether `outdated_premises` may have to load something.
bool rests_on_more(const RecordState& state, const Field& field, const CheckedValue& value) {
  return std::ranges::any_of(value.based_on, [&](const Premise& premise) {
    if (premise.is_fence() || premise.is_on(field.name)) return false;
    return !premise.record.empty() || (!value.txn.empty() && moved_premise(premise, state, value.shown.author));
  });
}

/// The state at a record version, rebuilt from the rows. Moves the reading's moment there.
StatePtr state_at(Reading& reading, const StatePtr& chain, int64_t record_version) {
  if (record_version > chain->record_version) {
    throw Refusal(Code::kNotFound, fmt::format("the record is only at version {}", chain->record_version));
  }
  if (is_skipped(chain->skips, record_version))
    throw Refusal(Code::kNotFound, fmt::format("the record has had no version {}", record_version));
  reading.is_past = true;
  auto past = std::make_shared<RecordState>(RecordState{.record = chain->record, .epoch = chain->epoch});
  ChainWalk walk(reading.store, chain);
  Duration lead{};
  for (auto rows = walk.next(); !rows.empty(); rows = walk.next()) {
    for (const CheckedRow& checked : rows) {
      apply_row(*past, checked.row, checked.digest);
      const Row& row = checked.row;
      if (row.lease_expires_at || row.grant_expires_at || row.expires_at || row.retry_at)
        lead = Duration(row.clock_lead.value_or(0));
      reading.time = {row.at + lead, lead};
      if (past->record_version == record_version) return past;
    }
  }
  throw chain_broken(chain->seq, Damage::kState, "the rows do not reach the stored record version");
}

/// The rows as list entries, as many as fit the answer but at least one.
std::vector<api::ListEntry> list_entries_of(const Reading& reading, const std::vector<CheckedRow>& rows) {
  std::vector<api::ListEntry> entries;
  size_t bytes = 0;
  for (const CheckedRow& row : rows) {
    api::ListEntry entry{*row.row.version, citable(row)};
    if (reading.by_model) bytes += compact(to_json(entry)).size();
    if (bytes > reading.page_bytes && !entries.empty()) break;
    entries.push_back(std::move(entry));
  }
  return entries;
}

/// Adds the newest list entries: at most `count`, and only those written after `since_record_version`.
void add_newest_entries(api::FieldValue& shown, Reading& reading, const RecordState& state, const Field& field,
                        int64_t count, int64_t since_record_version) {
  const FieldState& list = state.field(field.name);
  // One more than is shown, to learn whether the page is cut short.
  auto rows =
      load_checked(reading.store, state, {field.name, std::max<int64_t>(1, list.count() - count), list.count(), true});
  const bool reached_old =
      std::erase_if(rows, [&](const CheckedRow& row) { return row.row.record_version <= since_record_version; }) > 0;
  const int64_t wanted = reached_old ? std::ssize(rows) : list.count();
  rows.resize(std::min(std::ssize(rows), count));
  auto& entries = shown.entries.emplace(list_entries_of(reading, rows));
  std::ranges::reverse(entries);
  shown.truncated = std::ssize(entries) < wanted;
  reading.note_shown(
      &state, field.name,
      {list.version, shown.truncated ? version_after(list.skips, list.count() - std::ssize(entries)) : 0});
}

api::FieldValue show_version(const Field& field, const FieldState& current) {
  return {.mode = kModes(field.mode),
          .version = current.version,
          .count = current.skips.empty() ? std::nullopt : std::optional(current.count())};
}

/// A field as the API shows it. An append field has its newest list entries: at most `count`, and only those written
/// after `since_record_version`.
api::FieldValue show_field(Reading& reading, const RecordState& state, const Field& field,
                           int64_t count = limits::kShownEntries, int64_t since_record_version = 0) {
  const FieldState& current = state.field(field.name);
  if (field.mode != Mode::kAppend || current.version == 0) reading.note_shown(&state, field.name, {current.version});
  api::FieldValue shown = show_version(field, current);
  if (field.mode == Mode::kTask) {
    add_task(shown, reading, state, field);
  } else if (field.mode == Mode::kAppend) {
    if (count > 0) add_newest_entries(shown, reading, state, field, count, since_record_version);
  } else if (current.version > 0) {
    const ValuePtr value = current_value(reading, state, field.name);
    shown.written = value->shown;
    shown.state = current.authority;
    shown.to = current.to;
    shown.grant_expires_at = reading.time.on_wall(current.grant_expires_at);
    if (field.holds_one_value() || current.authority == authority_states::kGranted)
      shown.outdated = outdated_premises(reading, state, field, *value);
  }
  return shown;
}

api::FieldValue show_entries_after(Reading& reading, const RecordState& state, const Field& field, int64_t after,
                                   int64_t count) {
  const FieldState& list = state.field(field.name);
  const int64_t skipped = count_up_to(list.skips, std::min(after, list.version));
  api::FieldValue shown = show_version(field, list);
  shown.entries = list_entries_of(
      reading, load_checked(reading.store, state, {field.name, skipped + 1, std::min(list.count(), skipped + count)}));
  // A page that stops short of the end vouches only for what it shows.
  const int64_t last = version_after(list.skips, skipped + std::ssize(*shown.entries));
  shown.truncated = last != list.version;
  reading.note_shown(&state, field.name, {last, version_after(list.skips, skipped), !shown.truncated});
  return shown;
}

api::Resumption show_resumption(Reading& reading, const RecordState& state, const CheckedRow& saved) {
  const int64_t since = *saved.row.record_version;
  api::Resumption resumption{.record = state.record,
                             .role = saved.row.role,
                             .document = saved.payload ? std::optional(api::AnyObject{*saved.value()}) : std::nullopt,
                             .redacted = !saved.payload,
                             .author = saved.row.author,
                             .saved_at = saved.row.at,
                             .saved_record_version = since,
                             .record_version = state.record_version,
                             .epoch = state.epoch};
  for (const Field* field : reading.readable_fields()) {
    const FieldState& current = state.field(field->name);
    reading.note_shown(&state, field->name, {current.version});
    if (current.record_version > since)
      resumption.changed_fields.emplace_back(field->name,
                                             show_field(reading, state, *field, limits::kShownEntries, since));
  }
  return resumption;
}

/// `only_field` is empty for a read of the whole record.
bool is_in_memory(Services& services, const Target& target, std::string_view only_field) {
  const StatePtr state = services.store.current_in_memory(target.record());
  const ClassPtr definition = state ? services.classes.catalog()->find(target.class_name) : nullptr;
  size_t bytes = 0;
  return definition && std::ranges::all_of(definition->fields, [&](const Field& field) {
           const FieldState& current = state->field(field.name);
           const bool is_shown = only_field.empty() || only_field == field.name;
           if (is_shown && field.mode == Mode::kTask) return field.order.empty() && !current.error_seq;
           if (!is_shown || current.version == 0) return true;
           const ValuePtr value = field.mode == Mode::kAppend ? nullptr : services.values.find(*state, current);
           if (!value) return false;
           bytes += value->bytes;
           return bytes <= kQuickReadBytes && !rests_on_more(*state, field, *value);
         });
}

}  // namespace

StatePtr record_to_show(Reading& reading) {
  StatePtr state = reading.live_chain();
  if (state && state->exists()) return state;
  for (const Field* field : reading.readable_fields()) reading.note_shown(nullptr, field->name, {});
  reading.throw_not_found();
}

api::Record show_record(Reading& reading, const RecordState& state, const std::vector<const Field*>& fields,
                        int64_t list_entries) {
  api::Record record{.record = state.record,
                     .record_version = state.record_version,
                     .epoch = state.epoch,
                     .digest = state.digest,
                     .created_at = state.created_at.value_or(Timestamp()),
                     .expires_at = reading.time.on_wall(state.expires_at)};
  record.fields.reserve(fields.size());
  for (const Field* field : fields)
    record.fields.emplace_back(field->name, show_field(reading, state, *field, list_entries));
  return record;
}

bool is_record_in_memory(Services& services, const Request& request) {
  const auto* asked = std::any_cast<api::GetRecord>(&request.typed);
  return asked != nullptr && !asked->at && !asked->wait_seconds && is_in_memory(services, request.target, "");
}

bool is_field_in_memory(Services& services, const Request& request) {
  return is_in_memory(services, request.target, request.target.field);
}

bool has_moved_on(Reading& reading, const api::GetRecord& request) {
  const StatePtr state = reading.live_chain();
  return state && state->record_version > request.after.value_or(0);
}

std::vector<const Field*> fields_to_show(const Reading& reading, const std::vector<std::string>& names) {
  if (names.empty()) return reading.readable_fields();
  std::vector<const Field*> fields;
  for (const std::string& name : names) {
    const Field* field = &reading.readable_field(name);
    if (std::ranges::find(fields, field) == fields.end()) fields.push_back(field);
  }
  return fields;
}

api::Record read_record(Reading& reading, const api::GetRecord& request) {
  const std::vector<const Field*> fields = fields_to_show(reading, request.fields);
  const StatePtr state = record_to_show(reading);
  return show_record(reading, *(request.at ? state_at(reading, state, *request.at) : state), fields);
}

api::FieldValue read_field(Reading& reading, const api::GetField& request) {
  const Field& field = reading.readable_field(reading.target.field);
  if (request.after && field.mode != Mode::kAppend)
    throw malformed(fmt::format("after is for append fields, and {} is none", field.name));
  const StatePtr state = record_to_show(reading);
  api::FieldValue shown = request.after
                              ? show_entries_after(reading, *state, field, *request.after, request.page_size())
                              : show_field(reading, *state, field, request.page_size());
  shown.record = state->record;
  shown.field = field.name;
  shown.epoch = state->epoch;
  return shown;
}

api::Resumption resume(Reading& reading, const api::Resume& request) {
  const std::string role = reading.access.checkpoint_role(request.role);
  if (!reading.access.holds(role)) throw scope_denied(reading.who, "resume as " + in_quotes(role));
  int64_t erased_seq = 0;
  // A newer checkpoint can erase this one between the reads of the state and of the row, so the read is retried. A
  // checkpoint that is erased and still current was redacted.
  for (int attempt = 0; attempt < kResumeAttempts; ++attempt) {
    const StatePtr state = record_to_show(reading);
    const auto found = state->checkpoints.find(role);
    if (found == state->checkpoints.end()) {
      throw Refusal(Code::kNotFound,
                    fmt::format("the role {} has saved no checkpoint; read the record", in_quotes(role)));
    }
    const auto& [seq, digest, record_version] = found->second;
    const CheckedRow saved = load_pinned(reading.store, *state, seq, digest);
    if (saved.payload || seq == std::exchange(erased_seq, seq)) return show_resumption(reading, *state, saved);
  }
  throw Refusal(Code::kOverloaded, "the checkpoint is being replaced faster than it can be read; retry");
}

}  // namespace kslate
