#pragma once

#include <functional>

#include "model/principal.h"
#include "model/record_class.h"
#include "model/row.h"
#include "model/state.h"

namespace kslate {

/// What the store knows of a write's label.
struct LabelMemory {
  /// The label's reads of the written record. Null if the write has no label.
  const LabelledRead* here = nullptr;
  /// Gives the label's reads, by record, of the records that it has read at or after the given time.
  std::function<std::map<std::string, const LabelledRead*>(Timestamp)> read_since;
  std::optional<Forgotten> forgotten;
  /// When the store was last restored.
  std::optional<Timestamp> restored_at;
  /// Whether the record's id was in use before this life.
  bool had_earlier_life = false;
};

/// Everything beyond the write itself that a decision rests on.
struct Situation {
  const RecordClass& definition;
  const Principal& who;
  /// For a record with no live chain: an empty state with a new epoch.
  const RecordState& state;
  Moment time;
  /// The time of the write's row. Rows' times rise even if the wall clock goes back.
  Timestamp at;
  /// New versions must be above this number, since an earlier life or a lost history may have used the lower ones.
  int64_t version_floor = 0;
  LabelMemory label;
  /// What the write's idempotency key was last used for, if anything.
  const KeptAnswer* earlier = nullptr;
  /// A hash that is equal for equal requests. Only needed with `earlier`.
  std::string_view request_digest;
  /// The transaction's id; empty outside a transaction.
  std::string_view txn;
  /// The state against which premises on a record are judged: within a transaction, the one before it.
  std::function<const RecordState&(const std::string& record)> premised;
  /// Announces that `premised` will be called for all of these records, so that they can be loaded together.
  std::function<void(const std::vector<std::string>& records)> will_need;
  /// The version that a field had at an earlier record version. The state must come from `premised`.
  std::function<int64_t(const RecordState&, const std::string& field, int64_t record_version)> version_then;
  /// An earlier row of the chain.
  std::function<Row(int64_t seq)> row_at;
  /// A field's current value; nothing if it is unwritten or redacted.
  std::function<std::optional<Json>(const std::string& field)> value_of;
  std::function<Json()> written_value;
  /// The row that answered the chain's value request at `seq`, if there is one.
  std::function<std::optional<Row>(int64_t seq)> answer_to;
  /// The row that a citation names in this store; null if there is none.
  std::function<const Row*(const Citation&)> cited;
  /// The records that a required basis must cover besides the written record, given that record's state.
  std::function<std::vector<std::string>(const RecordState&)> direct_sources;
  /// The needs that a field of any record holds, whether or not that record is locked.
  std::function<std::vector<std::string>(const std::string& record, const std::string& field)> needs_of;
  /// False only if no task needs the record.
  std::function<bool(const std::string& record)> is_needed;
  const Catalog* catalog = nullptr;

  /// The written record before the write's transaction.
  const RecordState& before() const { return txn.empty() ? state : premised(state.record); }
  bool changes_value(const std::string& field) const { return value_of(field) != written_value(); }
};

}  // namespace kslate
