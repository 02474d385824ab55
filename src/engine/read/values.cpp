#include "engine/read/values.h"

#include "engine/chains/rows.h"

namespace kslate {
namespace {

/// For estimating a cached value's memory: a fixed overhead, and the factor by which parsing grows an array or object.
constexpr size_t kBytesPerValue = 700;
constexpr size_t kParsedGrowth = 20;
constexpr size_t kPreloadedRows = 256;

struct FieldOf {
  const RecordState* state;
  const FieldState* field;
};

void cache_values(const Reading& reading, const std::vector<FieldOf>& wanted) {
  std::vector<RowAddress> addresses;
  std::map<std::string_view, const RecordState*> by_digest;
  for (const auto& [state, field] : wanted) {
    if (field->version == 0 || addresses.size() == kPreloadedRows || reading.values.find(*state, *field)) continue;
    if (by_digest.emplace(field->digest, state).second)
      addresses.push_back({{state->record, state->epoch}, field->seq});
  }
  if (addresses.empty()) return;
  for (const StoredRow& stored : reading.store.small_rows(addresses)) {
    ReadPool::count_work(1, stored.bytes());
    const auto state = by_digest.find(stored.digest);
    if (state == by_digest.end()) continue;
    try {
      reading.values.add(value_in(check_row(stored), *state->second));
    } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): a read that needs the row will report its damage.
    }
  }
}

}  // namespace

api::Written citable(const CheckedRow& checked) {
  api::Written written = checked.written();
  written.identity_strength = checked.row.identity_strength;
  written.digest = checked.digest;
  written.cites = checked.row.cites;
  return written;
}

ValuePtr value_in(CheckedRow written, const RecordState& state) {
  api::Written shown = citable(written);
  const auto& [content, evidence, invocation] = shown.payload;
  const bool is_flat =
      !invocation && shown.cites.empty() && (!content || (!content->is_array() && !content->is_object()));
  const size_t bytes = kBytesPerValue + written.bytes * (is_flat ? 1 : kParsedGrowth);
  return std::make_shared<CheckedValue>(CheckedValue{std::move(written.digest), state.redaction_seq, std::move(shown),
                                                     std::move(written.row.based_on), std::move(written.row.txn),
                                                     written.row.op == ops::kGrant, bytes});
}

ValuePtr current_value(const Reading& reading, const RecordState& state, const std::string& field) {
  const FieldState& current = state.field(field);
  // A past state knows of no later redaction, so the cache could show what one has erased.
  if (ValuePtr cached = reading.is_past ? nullptr : reading.values.find(state, current)) return cached;
  ValuePtr value = value_in(load_version(reading.store, state, field, current.version), state);
  if (!reading.is_past) reading.values.add(value);
  return value;
}

void preload_values(const Reading& reading, std::span<const StatePtr> states, const std::set<const Field*>& fields) {
  std::vector<FieldOf> wanted;
  for (const StatePtr& state : states) {
    for (const Field* field : fields) {
      if (state && field->holds_one_value()) wanted.push_back({state.get(), &state->field(field->name)});
    }
  }
  cache_values(reading, wanted);

  std::vector<Premise> premises;
  std::vector<std::string> records;
  for (const auto& [state, field] : wanted) {
    const ValuePtr value = reading.values.find(*state, *field);
    if (!value || premises.size() >= kPreloadedRows) continue;
    for (const Premise& premise : value->based_on) {
      if (premise.record.empty() || premise.is_fence()) continue;
      premises.push_back(premise);
      if (std::ranges::count(records, premise.record) == 0) records.push_back(premise.record);
    }
  }
  reading.premised.clear();
  if (records.empty()) return;
  for (auto record = records.begin(); StatePtr & state : reading.store.current_of_first(records))
    reading.premised.emplace(*record++, std::move(state));
  // Whether a premise that has moved counts depends on the transaction that moved it.
  std::vector<FieldOf> moved;
  for (const Premise& premise : premises) {
    const auto found = reading.premised.find(premise.record);
    const RecordState* state = found == reading.premised.end() ? nullptr : found->second.get();
    if (state != nullptr && state->field(premise.field).version != premise.version)
      moved.push_back({state, &state->field(premise.field)});
  }
  cache_values(reading, moved);
}

}  // namespace kslate
