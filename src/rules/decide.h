#pragma once

#include <optional>

#include "rules/admit.h"
#include "rules/inference.h"

namespace kslate {

struct Decision {
  /// The row to append, without its payload's digest. A replay has no row, nor do some refusals.
  std::optional<Row> row;
  Check refusal;
  /// What the write rests on. Its premises have been moved into `row`.
  Grounds grounds;

  bool is_replay() const { return !row && !refusal; }
};

/// Steps 9 to 13 of the refusal order.
Decision decide(const Command& command, const Admission& admission, const Situation& situation);

/// Whether a write gets an ABORTED row when its transaction is refused for another write. A write that its caller lacks
/// the rights for gets none.
bool leaves_aborted_row(const Admission& admission);
Row aborted_row(const Command& command, const Admission& admission, const Situation& situation);

/// Makes a refused write's row the next row of its chain, once its transaction's earlier writes have been rolled back.
Row placed(Row refused, const Situation& situation);

/// Whether the row is stored with its whole payload, and not just the `remnant_of` it.
bool keeps_payload(const Admission& admission, const Row& row);

/// Step 9: what an idempotency key's earlier use, if any, means for a request.
enum class Recall { kNew, kReplay, kReused };
Recall recall(const KeptAnswer* earlier, std::string_view request_digest, Timestamp now);
Refusal key_reused();

std::string fingerprint(std::string_view salt, std::string_view request_digest);

}  // namespace kslate
