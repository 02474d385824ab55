#include "engine/read/values.h"

#include "engine/chains/rows.h"

namespace kslate {
namespace {

/// For estimating a cached value's memory: a fixed overhead, and the factor by which parsing grows an array or object.
constexpr size_t kBytesPerValue = 700;
constexpr size_t kParsedGrowth = 20;

}  // namespace

api::Written citable(const CheckedRow& checked) {
  api::Written written = checked.written();
  written.identity_strength = checked.row.identity_strength;
  written.digest = checked.digest;
  written.cites = checked.row.cites;
  return written;
}

ValuePtr current_value(const Reading& reading, const RecordState& state, const std::string& field) {
  const FieldState& current = state.field(field);
  // A past state knows of no later redaction, so the cache could show what one has erased.
  if (ValuePtr cached = reading.is_past ? nullptr : reading.values.find(state, current)) return cached;
  CheckedRow written = load_version(reading.store, state, field, current.version);
  api::Written shown = citable(written);
  const auto& [content, evidence, invocation] = shown.payload;
  const bool is_flat =
      !invocation && shown.cites.empty() && (!content || (!content->is_array() && !content->is_object()));
  const size_t bytes = kBytesPerValue + written.bytes * (is_flat ? 1 : kParsedGrowth);
  ValuePtr value = std::make_shared<CheckedValue>(
      CheckedValue{std::move(written.digest), state.redaction_seq, std::move(shown), std::move(written.row.based_on),
                   std::move(written.row.txn), written.row.op == ops::kGrant, bytes});
  if (!reading.is_past) reading.values.add(value);
  return value;
}

}  // namespace kslate
