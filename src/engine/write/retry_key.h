#pragma once

#include "engine/pending.h"
#include "engine/write/batch.h"

namespace kslate {

/// A request's idempotency key, if it has one.
class RetryKey {
 public:
  explicit RetryKey(const Pending& pending);

  void want(Wanted& wanted) const;
  /// The answer kept under the key; null if there is no key, or it is unused.
  const KeptAnswer* earlier(const Batch& batch) const;
  Reply replay(const Batch& batch) const;
  void keep(Batch& batch, const Reply& reply) const;

 private:
  CallerKey key_;
  const std::string& request_digest_;
};

}  // namespace kslate
