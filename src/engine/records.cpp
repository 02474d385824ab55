#include "engine/records.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/diff.h"
#include "base/text.h"
#include "engine/chain_walk.h"
#include "model/limits.h"
#include "rules/apply.h"
#include "rules/premises.h"
#include "rules/tasks.h"

namespace kslate {
namespace {

constexpr int kResumeAttempts = 20;
constexpr size_t kUsualMembers = 8;
constexpr size_t kQuickReadBytes = 64 << 10;
constexpr size_t kIndentedBytes = 16 << 10;
/// What a cached value takes beside its row's text, and how many times its text a parsed array or object can take.
constexpr size_t kBytesPerValue = 700;
constexpr size_t kParsedGrowth = 20;

/// Whether the field's current version was written in that transaction.
bool written_in(Store& store, const RecordState& state, const std::string& field, const std::string& txn) {
  const int64_t version = state.field(field).version;
  return !txn.empty() && version > 0 && load_version(store, state, field, version).row.txn == txn;
}

/// Other records are judged as they stand, and only where the caller may read the field.
void add_outdated(Json& object, const Reading& reading, const RecordState& state, const Field& field,
                  const CheckedValue& value) {
  static const RecordState missing;
  std::vector<Moved> outdated;
  for (const Premise& premise : value.based_on) {
    const bool foreign = !premise.record.empty();
    if (premise.is_fence() || premise.is_on(field.name)) continue;
    if (foreign && (!reading.call.parameter("at").empty() || !reading.can_read(premise.record, premise.field)))
      continue;
    const StatePtr other = foreign ? reading.live_chain_of(premise.record) : nullptr;
    const RecordState& premised = !foreign ? state : other ? *other : missing;
    auto moved = moved_premise(premise, premised, value.author);
    // A grant lapses even by what its own transaction wrote.
    if (moved && (value.is_grant || !written_in(reading.store, premised, premise.field, value.txn)))
      outdated.push_back(std::move(*moved));
  }
  if (!outdated.empty()) object.add("outdated", to_json(outdated));
}

/// Whether `add_outdated` may have to load something.
bool rests_on_more(const RecordState& state, const CheckedValue& value) {
  return std::ranges::any_of(value.based_on, [&](const Premise& premise) {
    return !premise.record.empty() || (!value.txn.empty() && moved_premise(premise, state, value.author));
  });
}

/// The state at a record version, rebuilt from the rows. Moves the reading's moment there.
StatePtr state_at(Reading& reading, const StatePtr& chain, int64_t record_version) {
  if (record_version > chain->record_version) {
    throw Refusal(Code::kNotFound, fmt::format("the record is only at version {}", chain->record_version));
  }
  if (is_skipped(chain->skips, record_version))
    throw Refusal(Code::kNotFound, fmt::format("the record has had no version {}", record_version));
  // A past state knows of no later redaction, so the cache could show what one has erased.
  reading.values = nullptr;
  auto past = std::make_shared<RecordState>(RecordState{.record = chain->record, .epoch = chain->epoch});
  ChainWalk walk(reading.store, chain);
  Duration lead{};
  for (auto rows = walk.next(); !rows.empty(); rows = walk.next()) {
    for (const CheckedRow& checked : rows) {
      apply_row(*past, checked.row, checked.digest);
      const Row& row = checked.row;
      if (row.lease_expires_at || row.grant_expires_at || row.expires_at) lead = Duration(row.clock_lead.value_or(0));
      reading.time = {row.at + lead, lead};
      if (past->record_version == record_version) return past;
    }
  }
  throw chain_broken(chain->seq, Damage::kState, "the rows do not reach the stored record version");
}

/// With the digest by which it is cited, and what it cites.
void add_citable(Json& object, const CheckedRow& written) {
  add_written(object, written);
  object.add("identity_strength", written.row.identity_strength).add("digest", written.digest);
  if (!written.row.cites.empty()) object.add("cites", to_json(written.row.cites));
}

/// The field must have been written.
ValuePtr current_value(const Reading& reading, const RecordState& state, const std::string& field) {
  const FieldState& current = state.field(field);
  if (ValuePtr cached = reading.values != nullptr ? reading.values->find(state, current) : nullptr) return cached;
  CheckedRow written = load_version(reading.store, state, field, current.version);
  Json shown = Json::object();
  add_citable(shown, written);
  const Json* content = shown.find("value");
  const bool is_flat = shown.find("invocation") == nullptr && written.row.cites.empty() &&
                       (content == nullptr || (!content->is_array() && !content->is_object()));
  const size_t bytes = kBytesPerValue + written.bytes * (is_flat ? 1 : kParsedGrowth);
  ValuePtr value = std::make_shared<CheckedValue>(CheckedValue{
      std::move(written.digest), state.redaction_seq, std::move(shown.as_object()), std::move(written.row.based_on),
      std::move(written.row.author), std::move(written.row.txn), written.row.op == ops::kGrant, bytes});
  if (reading.values != nullptr) reading.values->add(value);
  return value;
}

/// The rows as entries, as far as they fit the answer: at least one.
Json::Array entries_of(const Reading& reading, const std::vector<CheckedRow>& rows) {
  Json::Array entries;
  size_t bytes = 0;
  for (const CheckedRow& row : rows) {
    Json entry = Json::object({{"version", *row.row.version}});
    add_citable(entry, row);
    if (reading.call.by_model) bytes += compact(entry).size();
    if (bytes > reading.call.page_bytes && !entries.empty()) break;
    entries.push_back(std::move(entry));
  }
  return entries;
}

/// Adds a list's newest entries: at most `count`, and only those written after `since_record_version`.
void add_newest_entries(Json& object, Reading& reading, const RecordState& state, const Field& field, int64_t count,
                        int64_t since_record_version) {
  const FieldState& list = state.field(field.name);
  // One more than is shown, to learn whether the page is cut short.
  auto rows =
      load_checked(reading.store, state, {field.name, std::max<int64_t>(1, list.count() - count), list.count(), true});
  const bool reached_old =
      std::erase_if(rows, [&](const CheckedRow& row) { return row.row.record_version <= since_record_version; }) > 0;
  const int64_t wanted = reached_old ? std::ssize(rows) : list.count();
  rows.resize(std::min(std::ssize(rows), count));
  Json::Array entries = entries_of(reading, rows);
  std::ranges::reverse(entries);
  const bool truncated = std::ssize(entries) < wanted;
  reading.note_shown(&state, field.name,
                     {list.version, truncated ? version_after(list.skips, list.count() - std::ssize(entries)) : 0});
  object.add("entries", std::move(entries));
  if (truncated) object.add("truncated", true);
}

void add_version(Json& object, const Field& field, const FieldState& current) {
  object.add("mode", kModes(field.mode)).add("version", current.version);
  if (!current.skips.empty()) object.add("count", current.count());
}

void add_task(Json& object, const Field& field, const FieldState& task, const Moment& time) {
  object.add("state", kTaskStates(state_of_task(field, task, time.now))).add("attempts", task.attempts);
  object.add("owner", task.owner.empty() ? Json() : Json(task.owner));
  if (task.at) object.add("at", format_time(*task.at));
  if (!task.instance.empty()) object.add("instance", task.instance);
  if (task.lease_expires_at) object.add("lease_expires_at", to_json(time.on_wall(task.lease_expires_at)));
}

/// An append field shows its newest entries: at most `count`, and only those written after `since_record_version`.
Json show_field(Reading& reading, const RecordState& state, const Field& field, int64_t count = limits::kShownEntries,
                int64_t since_record_version = 0) {
  const FieldState& current = state.field(field.name);
  if (field.mode != Mode::kAppend || current.version == 0) reading.note_shown(&state, field.name, {current.version});
  Json object = Json::object();
  object.as_object().reserve(kUsualMembers);
  add_version(object, field, current);
  if (field.mode == Mode::kTask) {
    add_task(object, field, current, reading.time);
  } else if (field.mode == Mode::kAppend) {
    if (count > 0) add_newest_entries(object, reading, state, field, count, since_record_version);
  } else if (current.version > 0) {
    const ValuePtr value = current_value(reading, state, field.name);
    object.as_object().insert(object.as_object().end(), value->shown.begin(), value->shown.end());
    if (field.mode == Mode::kAuthority) {
      object.add("state", current.authority)
          .add("to", current.to)
          .add("grant_expires_at", to_json(reading.time.on_wall(current.grant_expires_at)));
    }
    if (field.holds_one_value() || current.authority == authority_states::kGranted)
      add_outdated(object, reading, state, field, *value);
  }
  return object;
}

Json show_entries_after(Reading& reading, const RecordState& state, const Field& field, int64_t after) {
  const FieldState& list = state.field(field.name);
  const int64_t skipped = count_up_to(list.skips, std::min(after, list.version));
  Json::Array entries = entries_of(
      reading, load_checked(reading.store, state,
                            {field.name, skipped + 1, std::min(list.count(), skipped + reading.call.page_size())}));
  // A page that stops short of the end vouches only for what it shows.
  const int64_t last = version_after(list.skips, skipped + std::ssize(entries));
  reading.note_shown(&state, field.name, {last, version_after(list.skips, skipped), last == list.version});
  Json object = Json::object();
  add_version(object, field, list);
  object.add("entries", std::move(entries));
  if (last != list.version) object.add("truncated", true);
  return object;
}

Json show_resumption(Reading& reading, const RecordState& state, const CheckedRow& saved) {
  const int64_t since = *saved.row.record_version;
  Json changed = Json::object();
  for (const Field* field : reading.readable_fields()) {
    const FieldState& current = state.field(field->name);
    reading.note_shown(&state, field->name, {current.version});
    if (current.record_version > since) {
      changed.add(field->name, show_field(reading, state, *field, limits::kShownEntries, since));
    }
  }
  return Json::object(
      {{"record", state.record},
       {"role", saved.row.role},
       saved.payload ? Json::Member{"document", saved.payload->at("value")} : Json::Member{"redacted", true},
       {"author", saved.row.author},
       {"saved_at", format_time(saved.row.at)},
       {"saved_record_version", since},
       {"record_version", state.record_version},
       {"epoch", state.epoch},
       {"changed_fields", std::move(changed)}});
}

std::string diffable(const CheckedRow& written) {
  const auto value = written.value();
  if (!value) return "";
  if (value->is_string()) return value->as_string();
  // Indenting can make a deeply nested value a hundred times as long.
  return written.bytes <= kIndentedBytes ? pretty(*value) : compact(*value);
}

}  // namespace

StatePtr record_to_show(Reading& reading) {
  StatePtr state = reading.live_chain();
  if (state && state->exists()) return state;
  for (const Field* field : reading.readable_fields()) reading.note_shown(nullptr, field->name, {});
  reading.throw_not_found();
}

void add_written(Json& object, const CheckedRow& written) {
  for (const char* name : {"value", "evidence", "invocation"}) {
    if (const Json* member = written.payload ? written.payload->find(name) : nullptr) object.add(name, *member);
  }
  if (!written.payload) object.add("redacted", true);
  object.add("author", written.row.author).add("at", format_time(written.row.at));
}

Json show_record(Reading& reading, const RecordState& state, const std::vector<const Field*>& fields, int64_t entries) {
  Json record = Json::object();
  record.as_object().reserve(kUsualMembers);
  record.add("record", state.record).add("record_version", state.record_version).add("epoch", state.epoch);
  record.add("digest", state.digest).add("created_at", to_json(state.created_at));
  if (state.expires_at) record.add("expires_at", to_json(reading.time.on_wall(state.expires_at)));
  Json shown = Json::object();
  shown.as_object().reserve(fields.size());
  for (const Field* field : fields) shown.add(field->name, show_field(reading, state, *field, entries));
  record.add("fields", std::move(shown));
  return record;
}

bool is_in_memory(const Store& store, const ValueCache& values, const Catalog& catalog, const Call& call) {
  if ((call.op != Op::kGetRecord && call.op != Op::kGetField) || !call.query.empty()) return false;
  const StatePtr state = store.current_in_memory(call.record());
  const ClassPtr definition = state ? catalog.find(call.class_name) : nullptr;
  size_t bytes = 0;
  return definition && std::ranges::all_of(definition->fields, [&](const Field& field) {
           const FieldState& current = state->field(field.name);
           const bool is_shown = call.op == Op::kGetRecord || call.field == field.name;
           if (!is_shown || current.version == 0 || field.mode == Mode::kTask) return true;
           const ValuePtr value = field.mode == Mode::kAppend ? nullptr : values.find(*state, current);
           if (!value) return false;
           bytes += value->bytes;
           return bytes <= kQuickReadBytes && !rests_on_more(*state, *value);
         });
}

Json read_record(Reading& reading) {
  const std::string names = reading.call.parameter("fields");
  std::vector<const Field*> fields = names.empty() ? reading.readable_fields() : std::vector<const Field*>();
  for (const auto& name : std::vector<std::string>(absl::StrSplit(names, ',', absl::SkipEmpty()))) {
    const Field* field = &reading.readable_field(name);
    if (std::ranges::find(fields, field) == fields.end()) fields.push_back(field);
  }
  const auto at = reading.call.number("at", 1);
  const StatePtr state = record_to_show(reading);
  return show_record(reading, *(at ? state_at(reading, state, *at) : state), fields);
}

Json read_field(Reading& reading) {
  const Field& field = reading.readable_field(reading.call.field);
  const auto after = reading.call.number("after", 0);
  const int64_t count = reading.call.page_size();
  if (after && field.mode != Mode::kAppend) {
    throw Refusal(Code::kMalformed, fmt::format("after is for append fields, and {} is none", field.name));
  }
  const StatePtr state = record_to_show(reading);
  Json answer = Json::object({{"record", state->record}, {"field", field.name}, {"epoch", state->epoch}});
  Json shown = after ? show_entries_after(reading, *state, field, *after) : show_field(reading, *state, field, count);
  std::ranges::move(shown.as_object(), std::back_inserter(answer.as_object()));
  return answer;
}

Json resume(Reading& reading) {
  const std::string role = reading.access.checkpoint_role(reading.call.parameter("role"));
  if (!reading.access.holds(role)) throw scope_denied(reading.who, "resume as " + in_quotes(role));
  int64_t erased_seq = 0;
  // A newer checkpoint can erase this one between the reading of the state and of the row. One that is erased and stays
  // current was redacted.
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

void explain_stale(Store& store, const Overtaken& overtaken, Json& body) {
  const auto& [state, field, expected] = overtaken;
  const int64_t version = state->field(field).version;
  if (version == 0) return;
  const CheckedRow current = load_version(store, *state, field, version);
  const bool expected_exists = expected > 0 && expected < version && !is_skipped(state->field(field).skips, expected);
  const std::string before = expected_exists ? diffable(load_version(store, *state, field, expected)) : "";
  add_written(body, current);
  body.add("diff", unified_diff(before, diffable(current), fmt::format("{}@{}", field, expected_exists ? expected : 0),
                                fmt::format("{}@{}", field, version)));
}

}  // namespace kslate
