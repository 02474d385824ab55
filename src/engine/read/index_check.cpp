#include "engine/read/index_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/chains/queue_index.h"
#include "engine/chains/rows.h"
#include "engine/read_pool.h"

namespace kslate {
namespace {

bool is_same_entry(const IndexUpdate& wanted, const OpenChain& chain, const IndexEntry& stored) {
  const RecordState& state = chain.state();
  const bool is_queued = wanted.key && wanted.field != nullptr && wanted.list == indexing::queue_of(wanted.field->name);
  const bool key_fits = is_queued ? std::ranges::count(indexing::possible_keys(*wanted.field, chain), stored.key) > 0
                                  : stored.key == wanted.key;
  return stored.class_name == (wanted.class_name.empty() ? class_of(state.record) : wanted.class_name) && key_fits &&
         stored.place.rank == wanted.rank && stored.place.created_at == state.created_at &&
         stored.place.epoch == state.epoch && stored.due == wanted.due;
}

bool awaits_index(Store& store, const RecordClass& definition) {
  const int64_t revision = store.indexed_revision(definition.name);
  return std::ranges::any_of(definition.fields,
                             [&](const Field& field) { return field.is_indexed() && field.indexed_since > revision; });
}

bool is_stray(Store& store, const RowAddress& reference) {
  ReadPool::count_work(2);
  ReadPool::give_way();
  const StatePtr chain = reload(store, {.record = reference.chain.record, .epoch = reference.chain.epoch});
  return !chain || chain->seq < reference.seq;
}

}  // namespace

void IndexCheck::report(int64_t seq, std::string_view detail) {
  if (!fault_) fault_ = naming({chain_->record, chain_->epoch}, chain_broken(seq, Damage::kIndex, detail));
}

void IndexCheck::add(const std::vector<CheckedRow>& rows) {
  // A walk can go on past the state that it began with.
  const auto end = std::ranges::find_if(rows, [&](const CheckedRow& row) { return row.row.seq > chain_->seq; });
  const std::span known(rows.begin(), end);
  if (known.empty() || fault_) return;
  for (const CheckedRow& checked : known) {
    if (checked.row.requests_value()) open_requests_.insert(checked.row.seq);
    if (checked.row.answers_request()) open_requests_.erase(*checked.row.answers);
  }
  check_versions(known);
  check_positions(known.front().row.seq, known.back().row.seq);
  check_dependencies(known);
}

void IndexCheck::check_versions(std::span<const CheckedRow> rows) {
  std::map<std::string, std::vector<const CheckedRow*>> by_field;
  for (const CheckedRow& checked : rows) {
    if (checked.row.moves_version()) by_field[checked.row.field].push_back(&checked);
  }
  for (const auto& [field, written] : by_field) {
    const int64_t first = count_up_to(chain_->field(field).skips, *written.front()->row.version);
    const auto found = store_.rows(*chain_, {field, first, first + std::ssize(written) - 1, false, 64 << 20});
    if (!std::ranges::equal(found, written, {}, &StoredRow::digest, &CheckedRow::digest))
      report(written.front()->row.seq, fmt::format("the versions of {} do not lead to their rows", field));
  }
}

void IndexCheck::check_positions(int64_t first, int64_t last) {
  for (const int64_t position : store_.positions(*chain_, first, last)) {
    if (position <= std::exchange(last_position_, position)) report(first, "the row is not in its place in the feed");
    ++first;
  }
}

void IndexCheck::check_dependencies(std::span<const CheckedRow> rows) {
  const auto found = store_.dependencies({chain_->record, chain_->epoch}, rows.front().row.seq, rows.back().row.seq);
  const std::set<Dependency> stored(found.begin(), found.end());
  std::set<Dependency> wanted;
  for (const CheckedRow& checked : rows) {
    for (Dependency& dependency : dependencies_of(checked.row)) wanted.insert(std::move(dependency));
  }
  for (const Dependency& dependency : wanted) {
    const auto& [record, epoch] = dependency.on;
    // Dependencies on a record are deleted with that record.
    if (!stored.contains(dependency) && !epoch.empty() && reload(store_, {.record = record, .epoch = epoch}))
      report(dependency.by.seq, "one of its premises, or the request that it answers, does not lead to it");
  }
  for (const Dependency& dependency : stored) {
    if (!wanted.contains(dependency) && dependency.field != kBridgesField)
      report(dependency.by.seq, "a version that is none of its premises leads to it");
  }
}

void IndexCheck::check_entries() {
  const RecordClass& definition = *catalog_.require(class_of(chain_->record));
  const int64_t revision = store_.indexed_revision(definition.name);
  const auto [state, stored] = store_.indexed(chain_->record);
  if (!state || state->epoch != chain_->epoch) return;
  OpenChain rebuilt(store_, state, false);
  rebuilt.replace_index();
  const std::vector<IndexUpdate> updates =
      indexing::updates_of({store_, catalog_, {}, [](const std::string&) { return nullptr; }}, definition, rebuilt);
  // A redaction meanwhile would have changed a key, and any write may have made other tasks wait for the record.
  const StatePtr now = reload(store_, *state);
  if (!now || now->redaction_seq != state->redaction_seq) return;

  for (const IndexUpdate& wanted : updates) {
    const Field* field = wanted.field;
    const int64_t indexed_since = field != nullptr ? field->indexed_since : 1;
    if (!wanted.list.empty() && indexed_since > revision) continue;
    const bool is_notice = !wanted.class_name.empty();
    if (is_notice && (now->seq != state->seq || awaits_index(store_, definition) ||
                      awaits_index(store_, *catalog_.require(wanted.class_name)))) {
      continue;
    }
    const auto found = std::ranges::find(stored, wanted.list, &IndexEntry::list);
    if (found == stored.end() ? !wanted.key : is_same_entry(wanted, rebuilt, *found)) continue;
    // A policy that is newer than this check's may have changed the entry.
    if (field != nullptr && !store_.class_revisions(catalog_.version).empty()) continue;
    report(state->seq, field == nullptr ? "the record is not in its class's list as it should be"
                                        : fmt::format("its entry for {} is missing or out of date", field->name));
  }
  std::set<std::string> listed;
  for (const IndexEntry& entry : stored) {
    if (entry.list == indexing::kValueRequests && entry.key == indexing::kOpen) listed.insert(entry.subject);
  }
  std::set<std::string> open;
  for (const int64_t seq : open_requests_) open.insert(subject_of_row(state->record, seq));
  if (state->seq == chain_->seq && listed != open)
    report(state->seq, "its open requests are not those that are listed");
}

void IndexCheck::finish() {
  check_entries();
  // A chain that has been deleted meanwhile is no fault.
  if (fault_ && reload(store_, *chain_)) throw Refusal(*fault_);
}

void check_for_strays(Store& store, const std::function<bool(std::string_view class_name)>& concerns) {
  std::string cursor;
  do {
    ReadPool::count_work(kReferencesPerPage);
    ReadPool::give_way();
    ReferencePage page = store.references(cursor);
    for (const RowAddress& reference : page.chains) {
      if (!concerns(class_of(reference.chain.record)) || !is_stray(store, reference)) continue;
      // A chain that expired since the page was read is no longer on it.
      if (std::ranges::count(store.references(cursor).chains, reference) == 0 || !is_stray(store, reference)) continue;
      throw naming(
          reference.chain,
          reference.seq == 0
              ? chain_broken(0, Damage::kIndex, "the record is listed, and the store has no such record")
              : chain_broken(reference.seq, Damage::kState, "the store has this row, and no state that includes it"));
    }
    cursor = std::move(page.next);
  } while (!cursor.empty());
}

}  // namespace kslate
