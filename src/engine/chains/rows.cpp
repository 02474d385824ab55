#include "engine/chains/rows.h"

#include <fmt/format.h>

#include "engine/read_pool.h"
#include "rules/expiry.h"

namespace kslate {
namespace {

[[noreturn]] void throw_missing(ChainStore& store, const RecordState& chain, int64_t seq) {
  if (!reload(store, chain)) {
    throw Refusal(Code::kNotFound, "the record expired while it was being read");
  }
  throw chain_broken(seq, Damage::kLink, "a row is missing or out of place");
}

/// Whether a later row can account for a missing payload. Only verification, which reads them, tells for certain.
bool may_be_erased(const RecordState& state, const Row& row) {
  const auto saved = state.checkpoints.find(row.role);
  return state.redaction_seq > row.seq ||
         (row.saves_checkpoint() && saved != state.checkpoints.end() && saved->second.seq > row.seq);
}

/// Throws unless a later row can have erased the payload. That row may be newer than `chain`, so the state is reloaded.
void check_erased(ChainStore& store, const RecordState& chain, const Row& row) {
  if (may_be_erased(chain, row)) return;
  const StatePtr newest = reload(store, chain);
  if (newest && !may_be_erased(*newest, row)) throw payload_missing(row.seq);
}

/// Throws if this is the row at `seq` and its digest is not the one that the state records.
void check_pin(const CheckedRow& checked, int64_t seq, const std::string& digest) {
  if (checked.row.seq == seq && checked.digest != digest) {
    throw chain_broken(seq, Damage::kState, "the stored state names another digest for this row");
  }
}

/// The chain that a possibly damaged row names in its header; empty if the header is unreadable.
ChainName claimed_chain(const StoredRow& stored) try {
  const Json header = parse_json(stored.header);
  return {std::string(header.text("record")), std::string(header.text("epoch"))};
} catch (const JsonError&) {
  return {};
}

}  // namespace

StatePtr reload(ChainStore& store, const RecordState& chain) {
  StatePtr current = store.current(chain.record);
  return current && current->epoch == chain.epoch ? current : store.archived(chain.record, chain.epoch);
}

Timestamp kept_until(ChainStore& store, const RecordClass& definition, const ChainName& name) {
  if (!definition.ttl) return Timestamp::max();
  const StatePtr chain = store.current(name.record);
  if (!chain || chain->epoch != name.epoch)
    return store.archived(name.record, name.epoch) ? Timestamp::max() : Timestamp();
  return is_archived_on_expiry(definition, *chain) ? Timestamp::max() : chain->expires_at.value_or(Timestamp::max());
}

bool has_expired(ChainStore& store, std::optional<Timestamp> expires_at) {
  return expires_at && *expires_at <= store.now() + std::chrono::minutes(1);
}

Refusal naming(const ChainName& chain, Refusal refusal) {
  if (refusal.code != Code::kChainBroken || chain.record.empty()) return refusal;
  refusal.message = chain.record + ": " + refusal.message;
  refusal.locate(chain.record).details.add("epoch", chain.epoch);
  return refusal;
}

void check_intact(const RecordState& chain) {
  if (!chain.damaged_seq) return;
  if (chain.unreadable()) throw chain_broken(0, Damage::kState, "the stored state cannot be read");
  throw chain_broken(*chain.damaged_seq, Damage::kContent, "the row does not match its digest or the row before");
}

std::vector<CheckedRow> load_checked(ChainStore& store, const RecordState& chain, const RowRange& range) {
  std::vector<CheckedRow> rows;
  if (range.first > range.last) return rows;
  const bool by_seq = range.field.empty();
  const FieldState& field = chain.field(range.field);
  int64_t expected = range.newest_first ? range.last : range.first;
  ReadPool::give_way();
  for (const StoredRow& stored : store.rows(chain, range)) {
    ReadPool::count_work(1, stored.bytes());
    CheckedRow checked = check_row(stored);
    const Row& row = checked.row;
    const bool in_place =
        by_seq ? row.seq == expected : row.field == range.field && row.version == version_after(field.skips, expected);
    if (!in_place || row.record != chain.record || row.epoch != chain.epoch) {
      throw_missing(store, chain, by_seq ? expected : row.seq);
    }
    if (!rows.empty() && std::abs(row.seq - rows.back().row.seq) == 1) {
      const auto [earlier, later] =
          std::minmax(checked, rows.back(),
                      [](const CheckedRow& one, const CheckedRow& other) { return one.row.seq < other.row.seq; });
      check_link(earlier, later);
    }
    if (!checked.payload) check_erased(store, chain, row);
    check_pin(checked, chain.seq, chain.head);
    check_pin(checked, field.seq, field.digest);
    rows.push_back(std::move(checked));
    expected += range.newest_first ? -1 : 1;
  }
  if (rows.empty()) throw_missing(store, chain, by_seq ? expected : field.seq);
  return rows;
}

CheckedRow load_row(ChainStore& store, const RecordState& chain, int64_t seq) {
  return std::move(load_checked(store, chain, {.first = seq, .last = seq}).front());
}

std::vector<Row> load_headers(ChainStore& store, const RecordState& chain, RowRange versions) {
  std::vector<Row> rows;
  versions.newest_first = true;
  versions.max_bytes = kBytesPerLoad;
  while (versions.first <= versions.last) {
    for (CheckedRow& checked : load_checked(store, chain, versions)) {
      rows.push_back(std::move(checked.row));
      --versions.last;
    }
  }
  return rows;
}

CheckedRow load_version(ChainStore& store, const RecordState& chain, const std::string& field, int64_t version) {
  const Skips& skips = chain.field(field).skips;
  if (is_skipped(skips, version))
    throw Refusal(Code::kNotFound, fmt::format("{} has had no version {}", field, version));
  const int64_t count = count_up_to(skips, version);
  return std::move(load_checked(store, chain, {field, count, count}).front());
}

CheckedRow check_logged(ChainStore& store, const StoredRow& stored) try {
  ReadPool::count_work(1, stored.bytes());
  CheckedRow checked = check_row(stored);
  if (!checked.payload) check_erased(store, {.record = checked.row.record, .epoch = checked.row.epoch}, checked.row);
  return checked;
} catch (const Refusal& refusal) {
  throw naming(claimed_chain(stored), refusal);
}

CheckedRow load_pinned(ChainStore& store, const RecordState& chain, int64_t seq, const std::string& digest) {
  CheckedRow checked = load_row(store, chain, seq);
  check_pin(checked, seq, digest);
  return checked;
}

}  // namespace kslate
