#pragma once

#include "engine/pending.h"
#include "engine/write/batch.h"

namespace kslate {

/// A request's idempotency key, if it has one.
class RetryKey {
 public:
  explicit RetryKey(const Pending& pending);

  /// False if a batch would find no earlier answer. It takes no transaction, but may block.
  bool may_be_used(BatchStore& store) const { return !key_.name.empty() && store.may_have_answer(key_); }
  void want(Wanted& wanted) const;
  /// The answer kept under the key; null if there is no key, or it is unused.
  const KeptAnswer* earlier(const Batch& batch) const;
  Reply replay(const Batch& batch) const;
  void keep(Batch& batch, const Reply& reply) const;

 private:
  CallerKey key_;
  /// Made before the batch, which has less time to spare.
  std::string salt_;
  std::string fingerprint_;
};

}  // namespace kslate
