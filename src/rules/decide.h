#pragma once

#include <optional>

#include "model/state.h"
#include "rules/admit.h"
#include "rules/inference.h"

namespace kslate {

struct Decision {
  /// The row to append, less its payload's digest. There is none for a replay, and for some refusals.
  std::optional<Row> row;
  std::optional<Refusal> refusal;
  /// Less its premises, which are in the row.
  Grounds grounds;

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
