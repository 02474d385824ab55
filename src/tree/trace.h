#pragma once

#include <span>
#include <string>

#include "base/crypto.h"
#include "base/time.h"

// When a record expires, its rows go, and each leaves its digest and a trace. A head commits to every row's trace while
// the row is still there, so nobody can later make up one that passes a removal off as an expiry.
namespace kslate {

/// What the log has at one position. All members are empty if it has nothing there.
struct Leaf {
  std::string digest;
  /// Empty if the row has gone.
  std::string header;
  /// Set only if the row has gone.
  std::string left_trace;

  std::string trace() const;
};

/// The few facts of a row that say whether it may go. They hold nothing that a caller chose.
struct Trace {
  /// Takes any text. What cannot be read is left empty.
  static Trace read(std::string_view text);

  std::string class_name;
  std::string epoch;
  bool writes_field = false;
  bool deletes = false;
  bool sets_expiry = false;
  /// On the wall clock, and in steady time. Nothing if the row takes the expiry away.
  std::optional<Timestamp> due;
  std::optional<Timestamp> expires_at;
};

/// The hash over the traces of some leaves and of all before them, whose own is `earlier`.
Hash hash_expiries(const Hash& earlier, std::span<const Leaf> leaves);

/// What stays of a row when it goes.
struct ExpiredRow {
  explicit ExpiredRow(const Leaf& leaf);

  std::string digest;
  std::string trace;
  /// The chain's epoch, if the row set its expiry.
  std::optional<std::string> expiry_of;
};

}  // namespace kslate
