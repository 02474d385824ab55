#pragma once

#include <optional>

#include "model/state.h"
#include "rules/admit.h"

namespace kslate {

/// Everything beyond the write itself that a decision rests on.
struct Situation {
  const RecordClass& definition;
  const Principal& who;
  /// For a record with no live chain: an empty state with a new epoch.
  const RecordState& state;
  Timestamp now;
  /// Null if the write carries no scope label.
  const ScopedRead* seen = nullptr;
  /// What the write's idempotency key was last used for, if anything.
  const Remembered* earlier = nullptr;
  /// Equal for equal requests. Only needed with `earlier`.
  std::string_view request_digest;
  /// Empty outside a transaction.
  std::string_view txn;

  /// The state against which premises on a record are judged: within a transaction, the one before it.
  std::function<const RecordState&(const std::string& record)> premised;
  /// An earlier row of the chain.
  std::function<Row(int64_t seq)> row_at;
  /// The field's current value, if it has one, and the write's.
  std::function<std::pair<std::optional<Json>, Json>()> values;
  /// The row that answered a request of the chain, if one has.
  std::function<std::optional<Row>(int64_t seq)> answer_to;
  /// The row that a citation names in this store; null if there is none.
  std::function<const Row*(const Citation&)> cited;
  /// The records that a required basis must cover, beside the written one in that state.
  std::function<std::vector<std::string>(const RecordState&)> direct_sources;
  const Catalog* catalog = nullptr;

  bool changes_value() const {
    const auto [current, wanted] = values();
    return current != wanted;
  }
};

struct Decision {
  /// The row to append, less its payload's digest. There is none for a replay, and for some refusals.
  std::optional<Row> row;
  std::optional<Refusal> refusal;
  /// The write was labelled with a scope that has no live read.
  bool lacks_read = false;

  bool is_replay() const { return !row && !refusal; }
};

/// Steps 9 to 13 of the refusal order.
Decision decide(const Admitted& write, const Situation& situation);

/// The row of a write whose transaction was refused for another write; none if it is outside the caller's scope.
std::optional<Row> aborted_row(const Admitted& write, const Situation& situation);

/// A refused write's row as the next of its chain, once the earlier writes of its transaction have been taken back.
Row placed(Row refused, const Situation& situation);

/// Step 9: what an idempotency key's earlier use, if any, means for a request.
enum class Recall { kNew, kReplay, kReused };
Recall recall(const Remembered* earlier, std::string_view request_digest, Timestamp now);
Refusal key_reused();

std::string fingerprint(std::string_view salt, std::string_view request_digest);

}  // namespace kslate
