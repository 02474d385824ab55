#pragma once

#include <optional>

#include "base/mutex.h"
#include "base/time.h"

namespace kslate {

/// A reading of a store's wall clock, taken between two readings of this machine's uptime.
struct ClockSample {
  Timestamp wall;
  /// The lead that the store had on record.
  Duration lead{};
  Duration before{};
  Duration after{};

  Timestamp steady() const { return wall + lead; }
};

/// Notices when a store's wall clock steps, by comparing it with the uptime. Any thread may call it.
class StepDetector {
 public:
  /// The lead that keeps steady time running evenly: the sample's own, unless the clock has stepped since the last.
  Duration lead_for(const ClockSample& sample);

 private:
  Mutex mutex_;
  /// The last sample that was in step.
  std::optional<ClockSample> anchor_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kslate
