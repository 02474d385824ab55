#pragma once

#include <atomic>

#include "store/sqlite/database.h"
#include "store/steps.h"

namespace kslate::sqlite {

/// The embedded store's steady time. It runs on across a restart of the process, and after a reboot goes on from the
/// wall clock, though never from before its last saved reading.
class SteadyClock {
 public:
  explicit SteadyClock(Clock clock) : clock_(clock) {}

  /// Call this before any other method.
  void recover(Database& database);
  /// The current time. Any thread may call it.
  Moment time();

  // The remaining methods need the writing connection to be held.
  // Saves a reading in the open transaction, if the saved one is out of date. Call `saved` once that has committed.
  void save(Database& database);
  void saved() { saved_ = saving_; }
  void set_lead(Duration lead);

 private:
  ClockSample sample() const;

  Clock clock_;
  StepDetector steps_;
  std::atomic<Duration> lead_{};
  std::optional<ClockSample> saved_;
  std::optional<ClockSample> saving_;
};

}  // namespace kslate::sqlite
