#pragma once

#include <unordered_map>

#include "base/mutex.h"
#include "identity/identity.h"

namespace kslate {

/// A provider's recent verdicts, by the hash of their credential. Any thread may call it.
class VerdictCache {
 public:
  explicit VerdictCache(Duration lifetime) : lifetime_(lifetime) {}

  std::optional<Verdict> find(const std::string& hash) const;
  /// Caches a verdict, unless it is a failure.
  void keep(const std::string& hash, const Verdict& verdict);
  void clear();

 private:
  struct Cached {
    Verdict verdict;
    std::chrono::steady_clock::time_point stale_at;
  };
  using Verdicts = std::unordered_map<std::string, Cached>;

  Duration lifetime_;
  mutable Mutex mutex_;
  // Accepted and declined verdicts are kept apart, so that a flood of forgeries cannot evict real callers.
  Verdicts accepted_ ABSL_GUARDED_BY(mutex_);
  Verdicts declined_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kslate
