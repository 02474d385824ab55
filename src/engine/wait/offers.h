#pragma once

#include "engine/read/search.h"

namespace kslate {

/// Tracks the records that may become claimable after a search for work has found nothing: those that are written, and
/// those whose leases run out. A waiting caller therefore costs nothing while nothing happens.
class Offers {
 public:
  /// `position` is the end of the log before the search began, and `time` is the time that the search used.
  Offers(int64_t position, Timestamp time) : position_(position), time_(time) {}

  /// The records that fit by now, in the order in which they should be taken. Nothing if so much has happened that a
  /// new search is quicker. `log_end` must be from before the reading began.
  std::optional<std::vector<StatePtr>> look(const Reading& reading, const Search& search, int64_t log_end);

  /// How long after the last look the next lease runs out, if one does within the longest wait.
  std::optional<Duration> until_next_lapse() const { return until_next_lapse_; }

 private:
  int64_t position_;
  Timestamp time_;
  /// The records that fitted at the last look.
  std::set<std::string> records_;
  std::optional<Duration> until_next_lapse_;
};

}  // namespace kslate
