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

  /// Must come first.
  void recover(Database& database);
  /// Any thread may call it.
  Moment time();

  // These belong to whoever holds the writing connection.
  /// Saves a reading in the open transaction, if the saved one is out of date. Call `saved` once that has committed.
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
