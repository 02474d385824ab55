#include "engine/chains/chain_walk.h"

namespace kslate {
namespace {

constexpr int64_t kRowsPerLoad = 512;

}  // namespace

std::vector<CheckedRow> ChainWalk::next() {
  try {
    return load_next();
  } catch (const Refusal& refusal) {
    throw_named(refusal);
  }
}

std::vector<CheckedRow> ChainWalk::load_next() {
  check_intact(*chain_);
  const int64_t seq = state().seq;
  // A checkpoint saved during the walk erases a payload, and the row that accounts for it lies past the old end.
  if (seq == chain_->seq && replay_.awaits_account()) {
    if (StatePtr newer = reload(store_, *chain_); newer && newer->seq > seq) chain_ = std::move(newer);
  }
  auto rows =
      load_checked(store_, *chain_, {"", seq + 1, std::min(chain_->seq, seq + kRowsPerLoad), false, kBytesPerLoad});
  for (const CheckedRow& row : rows) replay_.add(row);
  if (rows.empty()) replay_.finish();
  return rows;
}

const RecordState& ChainWalk::verify(const std::function<void(const std::vector<CheckedRow>&)>& visit) {
  for (auto rows = next(); !rows.empty(); rows = next()) {
    if (visit) visit(rows);
  }
  if (state() != *chain_) {
    throw_named(chain_broken(chain_->seq, Damage::kState, "the stored state is not what the rows add up to"));
  }
  return *chain_;
}

void ChainWalk::throw_named(Refusal refusal) const {
  throw naming({chain_->record, chain_->epoch}, std::move(refusal));
}

}  // namespace kslate
