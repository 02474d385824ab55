#include "engine/upkeep/migrate.h"

#include "engine/catalog/classes.h"
#include "engine/chains/chain_walk.h"
#include "engine/chains/indexing.h"
#include "engine/tree/tree.h"
#include "engine/upkeep/restore.h"
#include "engine/write/batch.h"

namespace kslate {
namespace {

/// The most positions that one transaction copies, however few rows they still have.
constexpr int64_t kPositionsPerStep = 1024;

std::runtime_error source_changed() {
  return std::runtime_error(
      "the source changed during the copy; stop its gateways and workers, and migrate into a new store");
}

/// Goes along the source's log and keeps each position, so that feeds keep their order and heads stay valid. It builds
/// states and indexes from the rows as a gateway would.
class Copier {
 public:
  Copier(Store& from, Store& to) : from_(from), to_(to), catalog_(Classes(from).catalog()) {}

  Tally copy_rows(const Progress& progress) {
    Tally tally;
    const int64_t end = from_.log_end();
    for (int64_t position = 0; position < end;) {
      const LogPage page = from_.log({.first = position + 1, .last = std::min(end, position + kPositionsPerStep)});
      const std::map<int64_t, NewRow> rows = kept_rows(page);
      // A transaction must lock something, even if all its rows have expired.
      Wanted wanted{.records = {std::string(kTracesRecord)}};
      for (const auto& [place, added] : rows) {
        const Row& row = added.row;
        wanted.records.insert(row.record);
        if (row.op == ops::kRedact || row.op == ops::kDelete) wanted.archives.insert({row.record, row.epoch});
        tally = {tally.chains + (row.seq == 1 ? 1 : 0), tally.rows + 1};
      }
      CopiedLog copied{.end = page.reached};
      for (const Leaf& leaf : from_.leaves(position + 1, page.reached)) {
        if (!rows.contains(++position) && !leaf.digest.empty()) copied.expired.emplace(position, leaf);
      }
      to_.transact(wanted, [&](Loaded loaded) {
        Changes changes = adopt(Batch(to_, wanted, std::move(loaded), catalog_), rows);
        changes.copied_log = copied;
        return changes;
      });
      position = page.reached;
      progress("copied", tally);
    }
    return tally;
  }

  /// Archives the chains that are archived in the source, unless a later epoch has already caused that.
  void finish_archives() {
    ChainPage page;
    do {
      page = from_.chains("", page.next);
      std::erase_if(page.chains, [](const ListedChain& chain) { return !chain.archived; });
      Wanted wanted;
      for (const ListedChain& chain : page.chains) wanted.records.insert(chain.state->record);
      run_batch(to_, catalog_, wanted, [&](Batch& batch) {
        for (const auto& [state, archived] : page.chains) {
          if (batch.current(state->record).state().epoch == state->epoch) batch.retire(state->record, Fate::kArchived);
        }
      });
    } while (!page.next.empty());
  }

  void copy_caller_memory() {
    from_.each_labelled_read([&](const auto& page) {
      to_.transact(records_of(page), [&](const Loaded&) { return Changes{.reads = page}; });
    });
    from_.each_kept_answer([&](const auto& page) {
      to_.transact(records_of(page), [&](const Loaded&) { return Changes{.kept_answers = page}; });
    });
  }

  /// Copies the bridges over deleted records, which cannot be rebuilt from the remaining rows.
  void copy_bridges() {
    std::set<ChainName> deleted;
    for_each_chain(from_, "", [&](const ListedChain& listed) {
      Changes changes;
      std::vector<ChainName> to_visit{{listed.state->record, listed.state->epoch}, {listed.state->record, ""}};
      while (!to_visit.empty()) {
        const ChainName name = std::move(to_visit.back());
        to_visit.pop_back();
        for_each_dependent(from_, name, "", 0, INT64_MAX, [&](const Dependency& dependency) {
          const ChainName& by = dependency.by.chain;
          const bool leads_to_deleted =
              deleted.contains(by) || !reload(from_, {.record = by.record, .epoch = by.epoch});
          if (leads_to_deleted || dependency.field == kBridgesField) changes.dependencies.added.push_back(dependency);
          if (leads_to_deleted && deleted.insert(by).second) to_visit.push_back(by);
          return true;
        });
      }
      if (!changes.dependencies.added.empty())
        to_.transact({.records = {listed.state->record}}, [&](const Loaded&) { return changes; });
    });
  }

  void copy_origin() {
    for (auto page = from_.last_versions_after(""); !page.empty();
         page = from_.last_versions_after(page.rbegin()->first)) {
      to_.transact({.records = {std::string(kTracesRecord)}},
                   [&](const Loaded&) { return Changes{.last_versions = page}; });
    }
    Origin origin = from_.origin();
    origin.generation = new_generation();
    to_.replace_origin(to_.origin().generation, origin);
    to_.set_lead(from_.time().lead);
  }

  bool copy_classes() {
    for (const auto& [name, definition] : catalog_->classes) to_.set_indexed_revision(name, definition->revision);
    const std::vector<ClassRevision> entries = from_.class_revisions(0);
    if (std::ssize(entries) != catalog_->version) throw source_changed();
    return entries.empty() || to_.add_class_revisions(entries, {});
  }

 private:
  static Wanted records_of(const auto& by_caller) {
    Wanted wanted;
    for (const auto& [key, content] : by_caller) wanted.records.insert(key.record);
    return wanted;
  }

  /// The changes that add the rows, each at its position.
  static Changes adopt(Batch batch, const std::map<int64_t, NewRow>& rows) {
    for (const auto& [position, added] : rows) chain_for(batch, added.row).adopt(added);
    Changes changes = std::move(batch).finish();
    for (auto source = rows.begin(); AddedRow & row : changes.rows) row.position = (source++)->first;
    return changes;
  }

  /// The page's rows by position, without those of deleted records that the worker has yet to remove.
  std::map<int64_t, NewRow> kept_rows(const LogPage& page) {
    std::map<ChainName, bool> kept;
    std::map<int64_t, NewRow> rows;
    for (const auto& [position, stored] : page.rows) {
      Row row = check_logged(from_, stored).row;
      const auto [chain, is_new] = kept.try_emplace({row.record, row.epoch});
      if (is_new) chain->second = reload(from_, {.record = row.record, .epoch = row.epoch}) != nullptr;
      if (!catalog_->find(class_of(row.record))) throw source_changed();
      if (chain->second) rows.emplace(position, NewRow{std::move(row), stored});
    }
    return rows;
  }

  static OpenChain& chain_for(Batch& batch, const Row& row) {
    OpenChain* chain = &batch.current(row.record);
    if (chain->state().seq > 0 && chain->state().epoch != row.epoch) {
      chain = row.seq == 1 ? &batch.retire(row.record, Fate::kArchived) : batch.archive({row.record, row.epoch});
    }
    if (chain == nullptr || chain->state().seq + 1 != row.seq) {
      throw chain_broken(row.seq, Damage::kLink, "a row of " + row.record + " before it is missing");
    }
    return *chain;
  }

  Store& from_;
  Store& to_;
  CatalogPtr catalog_;
};

/// Lists the source afresh, so that a write to it since the copy shows as a difference.
Tally verify_copy(Store& from, Store& to, const Progress& progress) {
  Tally tally;
  for_each_chain(from, "", [&](const ListedChain& chain) {
    const RecordState& original = *chain.state;
    const StatePtr copy = chain.archived ? to.archived(original.record, original.epoch) : to.current(original.record);
    if (!copy || ChainWalk(to, copy).verify() != original) {
      // Throws if it is the source that is damaged.
      ChainWalk(from, chain.state).verify();
      throw source_changed();
    }
    tally = {tally.chains + 1, tally.rows + original.seq};
    progress("verified", tally);
  });
  return tally;
}

}  // namespace

Tally migrate_store(Store& from, Store& to, const Progress& progress) {
  const auto not_empty = [] {
    return std::runtime_error("the target is not empty; migrate into a new folder or database");
  };
  if (!to.class_revisions(0).empty() || !to.chains("", "").chains.empty()) throw not_empty();

  Copier copier(from, to);
  const Tally copied = copier.copy_rows(progress);
  copier.finish_archives();
  copier.copy_caller_memory();
  copier.copy_bridges();
  copier.copy_origin();
  if (verify_copy(from, to, progress) != copied) throw source_changed();
  if (Tree(from).head() != Tree(to).head())
    throw std::runtime_error("the copy's head differs: the source changed meanwhile, or `kslate verify` fails on it");
  // The classes are copied last, so that a store with records and no classes is recognised as an unfinished copy.
  if (!copier.copy_classes()) throw not_empty();
  return copied;
}

}  // namespace kslate
