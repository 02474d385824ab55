#pragma once

#include "store/batch.h"

namespace kslate {

/// How many labelled reads, or idempotency keys, a store lists or deletes at a time.
inline constexpr int64_t kCallerKeysPerStep = 256;

/// Takes labelled reads, or kept answers, a short page at a time. A later page overrides an earlier one.
template <class Content>
using CallerKeyPages = std::function<void(const std::map<CallerKey, Content>&)>;

/// The part of a store that the worker and migrations use.
class UpkeepStore {
 public:
  /// A few of the labelled reads that were last used before `time`.
  virtual std::vector<CallerKey> reads_before(Timestamp time) = 0;
  /// Records whose current chain may have expired. If a listed chain has not expired, saving it without new rows takes
  /// it off the list.
  virtual std::vector<std::string> due_to_expire(size_t limit) = 0;
  /// Deletes a little of what is no longer needed: idempotency keys past their window, and discarded chains, whose
  /// rows each leave an ExpiredRow. True if there may be more.
  virtual bool clean() = 0;
  /// Does a little of what the store has put off for the sake of its writes. True if there may be more.
  virtual bool tidy() { return false; }
  virtual std::map<std::string, int64_t> lapsed_leases_by_class() = 0;

  // Neither `visit` may call this store.
  virtual void each_labelled_read(const CallerKeyPages<LabelledRead>& visit) = 0;
  virtual void each_kept_answer(const CallerKeyPages<KeptAnswer>& visit) = 0;
  /// A short page, in key order; an empty one is the last.
  virtual std::map<std::string, int64_t> last_versions_after(const std::string& hash) = 0;

 protected:
  ~UpkeepStore() = default;
};

}  // namespace kslate
