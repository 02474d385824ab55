#include "store/steps.h"

namespace kslate {
namespace {

constexpr std::chrono::milliseconds kSmallestStep{250};
/// Two machines' clocks drift apart by far less than one part in this many.
constexpr int kDriftDivisor = 1000;
/// A sample that took longer than this is too imprecise to be the anchor.
constexpr std::chrono::milliseconds kLongestSample{100};

}  // namespace

Duration StepDetector::lead_for(const ClockSample& sample) {
  const Lock lock(mutex_);
  if (anchor_) {
    const Duration least = sample.before - anchor_->after;
    const Duration most = sample.after - anchor_->before;
    const Duration slack = kSmallestStep + std::chrono::abs(most) / kDriftDivisor;
    const Duration passed = sample.steady() - anchor_->steady();
    const bool in_step = passed >= least - slack && passed <= most + slack;
    // If two processes could overrule each other's corrections, they might never stop.
    const bool corrected_since = sample.lead != anchor_->lead && sample.before >= anchor_->after;
    if (!in_step && !corrected_since) return sample.lead + (least + most) / 2 - passed;
  }
  if (!anchor_ || sample.lead != anchor_->lead || sample.after - sample.before <= kLongestSample) anchor_ = sample;
  return sample.lead;
}

}  // namespace kslate
