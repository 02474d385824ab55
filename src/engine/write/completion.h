#pragma once

#include "engine/services.h"

namespace kslate {

/// What is needed to explain a STALE refusal.
struct StaleWrite {
  StatePtr state;
  std::string field;
  int64_t expected_version = 0;
};

/// What is left to do for a write whose batch is on disk.
struct Completion {
  Reply reply;
  /// Set if the refusal should show the field's current value, and its diff from the expected one.
  std::optional<StaleWrite> stale;
  /// The write erased text, which must leave the store's files before the caller is told so.
  bool must_scrub = false;
  /// The write deleted a record, of which the store may still hold lives that have expired.
  bool must_clean = false;
  /// New values for the cache, each with the digest of the one that it follows.
  std::vector<std::pair<std::string, ValuePtr>> values;
};

/// Replies, after doing on the pool whatever can block.
void complete_write(Services& services, const PendingPtr& pending, Completion completion);

}  // namespace kslate
