#pragma once

#include <optional>

#include "rules/admit.h"
#include "rules/inference.h"

namespace kslate {

struct Decision {
  /// The row to append, less its payload's digest. There is none for a replay, and for some refusals.
  std::optional<Row> row;
  Check refusal;
  /// Less its premises, which are in the row.
  Grounds grounds;

  bool is_replay() const { return !row && !refusal; }
};

/// Steps 9 to 13 of the refusal order.
Decision decide(const Command& command, const Admission& admission, const Situation& situation);

/// Whether a write gets a row when its transaction is refused for another write. One that is beyond its caller's
/// rights does not.
bool leaves_aborted_row(const Admission& admission);
Row aborted_row(const Command& command, const Admission& admission, const Situation& situation);

/// A refused write's row as the next of its chain, once the earlier writes of its transaction have been taken back.
Row placed(Row refused, const Situation& situation);

/// Whether the row is stored with its whole payload, and not just the `remnant_of` it.
bool keeps_payload(const Admission& admission, const Row& row);

/// Step 9: what an idempotency key's earlier use, if any, means for a request.
enum class Recall { kNew, kReplay, kReused };
Recall recall(const KeptAnswer* earlier, std::string_view request_digest, Timestamp now);
Refusal key_reused();

std::string fingerprint(std::string_view salt, std::string_view request_digest);

}  // namespace kslate
