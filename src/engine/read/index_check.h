#pragma once

#include <span>

#include "model/record_class.h"
#include "rules/chain.h"
#include "store/store.h"

namespace kslate {

/// Checks that a chain's version lists, log positions, dependencies and index entries agree with its rows.
class IndexCheck {
 public:
  IndexCheck(Store& store, const Catalog& catalog, StatePtr chain)
      : store_(store), catalog_(catalog), chain_(std::move(chain)) {}

  /// Takes the chain's rows in order. They must have positions in the log by now.
  void add(const std::vector<CheckedRow>& rows);
  /// Throws CHAIN_BROKEN for the first disagreement.
  void finish();

 private:
  void check_versions(std::span<const CheckedRow> rows);
  void check_positions(int64_t first, int64_t last);
  void check_dependencies(std::span<const CheckedRow> rows);
  void check_entries();
  void report(int64_t seq, std::string_view detail);

  Store& store_;
  const Catalog& catalog_;
  StatePtr chain_;
  int64_t last_position_ = 0;
  std::set<int64_t> open_requests_;
  std::optional<Refusal> fault_;
};

/// Throws CHAIN_BROKEN if the store has rows or index entries that belong to no chain, in a class that `concerns`
/// accepts.
void check_for_strays(Store& store, const std::function<bool(std::string_view class_name)>& concerns);

}  // namespace kslate
