#pragma once

#include <optional>
#include <set>
#include <string>

#include "api/answers.h"
#include "model/refusal.h"
#include "model/state.h"

namespace kslate {

enum class Damage { kContent, kLink, kState, kIndex };

Refusal chain_broken(int64_t seq, Damage damage, std::string_view detail);

Refusal payload_missing(int64_t seq);

/// A write's salted payload, as the bytes that are hashed and stored.
std::string encode_payload(const Payload& payload, std::string salt);
/// Takes the members out of a parsed payload.
Payload decode_payload(Json stored);

/// A row whose digests have been checked.
struct CheckedRow {
  Row row;
  Json header;
  std::string digest;
  /// Absent if erased.
  std::optional<Json> payload;
  /// The row's size in the store.
  size_t bytes = 0;

  /// The payload's value; nothing if there is none, or the payload is erased.
  std::optional<Json> value() const;
  /// The row as the API shows it.
  api::ShownRow shown() const;
  /// The row's payload, or the fact that it is redacted, with its author and time.
  api::Written written() const;
};

// Each check throws CHAIN_BROKEN.

/// Checks a stored row's digests. It does not check that a missing payload was rightly erased, which takes later rows.
CheckedRow check_row(const StoredRow& stored);
/// Checks a row in the API's shape.
CheckedRow check_shown_row(const Json& shown);
void check_link(const CheckedRow& earlier, const CheckedRow& later);

/// Checks a whole chain, oldest row first, and rebuilds its state.
class ChainReplay {
 public:
  void add(const CheckedRow& next);
  /// Whether some payload is missing that no row so far has erased.
  bool awaits_account() const { return !unaccounted_.empty(); }
  const RecordState& finish() const;
  const RecordState& state() const { return state_; }

 private:
  RecordState state_;
  std::set<int64_t> unaccounted_;
};

}  // namespace kslate
