#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/mutex.h"

namespace kslate {

/// Bounds the large bodies and answers that all transports hold, in all and for each identity, so that slow clients
/// can neither fill the memory nor leave no room for others. Any thread may call it.
class ByteBudget {
 public:
  /// Counts bytes against the budget for this object's lifetime, even if they do not fit.
  class Share {
   public:
    Share(ByteBudget& budget, std::string_view identity, size_t bytes);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    bool fits() const { return fits_; }

   private:
    ByteBudget& budget_;
    std::string identity_;
    /// The bytes counted. 0 for a small amount, which the limit on connections already bounds.
    size_t bytes_;
    bool fits_ = true;
  };

 private:
  Mutex mutex_;
  size_t total_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, size_t, std::less<>> by_identity_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kslate
