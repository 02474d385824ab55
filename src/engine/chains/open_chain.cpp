#include "engine/chains/open_chain.h"

#include <atomic>

#include "base/crypto.h"
#include "base/invariant.h"
#include "engine/chains/indexing.h"
#include "engine/chains/rows.h"
#include "json/printer.h"
#include "rules/apply.h"

namespace kslate {
namespace {

constexpr size_t kEpochBytes = 12;

void check_continues(const RecordState& state, const Row& row) {
  invariant(!state.damaged_seq, "no row is added to a damaged chain");
  invariant(row.record == state.record && row.epoch == state.epoch, "a row names the chain that it joins");
  invariant(row.prev.value_or("") == state.head, "a row links to the chain's last");
  invariant(row.at > state.head_at, "a chain's times rise");
  invariant(row.applied() || !row.version, "a refusal moves no version");
  invariant(!row.writes_field() || row.record_version > state.record_version, "a record's version rises");
  invariant(!row.moves_version() || row.version > state.field(row.field).version, "a field's version rises");
  invariant(!row.applied() || row.moved.empty(), "a write whose premise has moved is refused");
}

}  // namespace

OpenChain::OpenChain(Store& store, StatePtr stored, bool in_archive)
    : store_(store),
      state_(std::make_shared<RecordState>(*stored)),
      change_{.before = std::move(stored),
              .after = state_,
              .fate = in_archive ? Fate::kArchived : Fate::kLive,
              .in_archive = in_archive} {}

OpenChain::OpenChain(Store& store, const std::string& record)
    : store_(store),
      state_(std::make_shared<RecordState>(RecordState{.record = record, .epoch = random_hex(kEpochBytes)})),
      change_{.after = state_} {}

const Row& OpenChain::append(Row row, std::string payload) {
  check_continues(*state_, row);
  StoredRow stored{
      .seq = row.seq, .header = Printer(Printer::Layout::kCanonical).print(row), .payload = std::move(payload)};
  stored.digest = digest_of(stored.header);
  return adopt({std::move(row), std::move(stored)});
}

const Row& OpenChain::adopt(NewRow added) {
  const Row& row = added.row;
  invariant(row.seq == state_->seq + 1, "a chain's rows are numbered without a gap");
  if (row.seq == 1) {
    state_->epoch = row.epoch;
    change_.started_at = row.at;
  }
  if (row.redacts()) change_.erased.push_back(*row.target);
  for (int64_t seq = 1; row.deletes() && seq < row.seq; ++seq) change_.erased.push_back(seq);
  if (row.saves_checkpoint() && state_->checkpoints.contains(row.role)) {
    change_.erased.push_back(state_->checkpoints[row.role].seq);
  }
  apply_row(*state_, row, added.stored.digest);
  static std::atomic<uint64_t> turns = 0;
  added.turn = ++turns;
  return rows_.emplace_back(std::move(added)).row;
}

CheckedRow OpenChain::row_at(int64_t seq) const {
  const int64_t stored_rows = change_.before ? change_.before->seq : 0;
  CheckedRow checked =
      seq > stored_rows ? check_row(rows_.at(seq - stored_rows - 1).stored) : load_row(store_, *change_.before, seq);
  if (std::ranges::find(change_.erased, seq) != change_.erased.end()) checked.payload.reset();
  return checked;
}

std::optional<Json> OpenChain::value_of(const std::string& field) const {
  const FieldState& current = state_->field(field);
  return current.version == 0 ? std::nullopt : row_at(current.seq).value();
}

std::vector<Row> OpenChain::headers(RowRange versions) const {
  std::vector<Row> rows;
  const Skips& skips = state_->field(versions.field).skips;
  for (auto added = rows_.rbegin(); added != rows_.rend() && versions.first <= versions.last; ++added) {
    const Row& row = added->row;
    if (!row.moves_version() || row.field != versions.field || row.version != version_after(skips, versions.last))
      continue;
    rows.push_back(row);
    --versions.last;
  }
  if (change_.before) std::ranges::move(load_headers(store_, *change_.before, versions), std::back_inserter(rows));
  return rows;
}

int64_t OpenChain::version_then(const std::string& field, int64_t record_version) const {
  const FieldState& current = state_->field(field);
  if (current.record_version <= record_version) return current.version;
  // Binary search: the field's first `early` writes were made by `record_version`, and those from `late` on after it.
  int64_t early = 0;
  for (int64_t late = current.count() + 1; late - early > 1;) {
    const int64_t middle = early + (late - early) / 2;
    (headers({field, middle, middle}).front().record_version <= record_version ? early : late) = middle;
  }
  return version_after(current.skips, early);
}

std::optional<Row> OpenChain::answer_to(int64_t seq) const {
  for (const NewRow& added : rows_) {
    if (added.row.answers_request() && added.row.answers == seq) return added.row;
  }
  const auto stored = change_.before ? load_answer(store_, *change_.before, seq) : std::nullopt;
  return stored ? std::optional(stored->row) : std::nullopt;
}

void OpenChain::rewind(const Mark& mark) {
  *state_ = mark.state;
  rows_.resize(mark.rows);
  change_.erased.resize(mark.erased);
}

}  // namespace kslate
