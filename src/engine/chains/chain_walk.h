#pragma once

#include <vector>

#include "engine/chains/rows.h"

namespace kslate {

/// Goes through a chain from its first row, checking as it goes. Damage is thrown as CHAIN_BROKEN, and names the chain.
class ChainWalk {
 public:
  ChainWalk(ChainStore& store, StatePtr chain) : store_(store), chain_(std::move(chain)) {}

  /// The next few rows; none at the end.
  std::vector<CheckedRow> next();
  /// The state that results from the rows so far.
  const RecordState& state() const { return replay_.state(); }
  /// Walks to the end, and compares the result with the stored state. `visit` gets the rows, a few at a time.
  const RecordState& verify(const std::function<void(const std::vector<CheckedRow>&)>& visit = {});

 private:
  std::vector<CheckedRow> load_next();
  [[noreturn]] void throw_named(Refusal refusal) const;

  ChainStore& store_;
  StatePtr chain_;
  ChainReplay replay_;
};

}  // namespace kslate
