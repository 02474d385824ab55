#pragma once

#include <vector>

#include "store/sqlite/chains.h"

namespace kslate::sqlite {

/// The rows that saved chains may lack after a crash. Replaying them all would hold up the start, so each chain is
/// caught up as it is loaded.
class ReplayBacklog {
 public:
  /// Lists the rows past the position `settled`.
  ReplayBacklog(Database& database, int64_t settled);

  std::vector<int64_t> chain_ids() const;
  /// Applies to a live chain from the table whichever backlog rows it lacks. A null chain stays null.
  ChainPtr caught_up(Database& database, ChainPtr chain) const;

 private:
  struct Place {
    int64_t chain = 0;
    int64_t position = 0;
    int64_t seq = 0;

    auto operator<=>(const Place&) const = default;
  };

  /// Sorted.
  std::vector<Place> places_;
};

}  // namespace kslate::sqlite
