#include "engine/write/changes.h"

#include "engine/chains/bridges.h"

namespace kslate {
namespace {

void add_index_changes(const Surroundings& around, OpenChain& chain, IndexChanges& changes) {
  const RecordState& state = chain.state();
  const RecordClass& definition = *around.catalog.require(class_of(state.record));
  // Each need has an index entry, and those of the earlier needs must go.
  for (const Field& task : definition.fields) {
    if (task.order.needs.empty() || chain.change().in_archive) continue;
    if (indexing::has_changed(chain, task.order.needs)) chain.replace_index();
  }
  const ChainChange& change = chain.change();
  if (change.before && (change.retires() || chain.replaces_index())) changes.cleared_records.push_back(state.record);
  if (change.retires()) changes.cleared_rows.push_back(state.record);
  for (IndexUpdate& update : indexing::updates_of(around, definition, chain)) {
    std::string subject = update.seq ? subject_of_row(state.record, *update.seq) : state.record;
    if (!update.key) {
      changes.removed.emplace_back(std::move(subject), std::move(update.list));
      continue;
    }
    changes.saved.push_back({.subject = std::move(subject),
                             .list = std::move(update.list),
                             .class_name = update.class_name.empty() ? definition.name : update.class_name,
                             .key = std::move(*update.key),
                             .place = {update.rank, state.created_at.value_or(Timestamp()), state.epoch},
                             .due = update.due});
  }
}

void add_dependency_changes(Store& store, const OpenChain& chain, DependencyChanges& changes) {
  for (const NewRow& added : chain.new_rows())
    std::ranges::move(dependencies_of(added.row), std::back_inserter(changes.added));
  if (chain.change().fate != Fate::kDiscarded) return;
  const RecordState& state = chain.state();
  changes.dropped_on.insert(changes.dropped_on.end(), {{state.record, state.epoch}, {state.record, ""}});
  const StatePtr& stored = chain.change().before;
  std::vector<Dependency> bridges = stored ? bridges_over(store, *stored) : std::vector<Dependency>();
  // A bridge starts at one of the chain's rows, so the dependencies that lead to them must stay.
  if (bridges.empty()) changes.dropped_by.push_back({state.record, state.epoch});
  std::ranges::move(bridges, std::back_inserter(changes.added));
}

}  // namespace

void add_changes(Store& store, const Surroundings& around, OpenChain& chain, Changes& changes) {
  // Nothing is known of a record whose state is unreadable, so what the indexes say of it is kept.
  if (!chain.state().unreadable()) {
    add_index_changes(around, chain, changes.index);
    add_dependency_changes(store, chain, changes.dependencies);
  }
  for (auto& [row, stored, turn] : chain.new_rows())
    changes.rows.push_back({changes.chains.size(), turn, std::move(stored), row.field, row.new_version()});
  changes.chains.push_back(chain.change());
}

}  // namespace kslate
