#include "engine/upkeep/worker.h"

#include "engine/tree/tree.h"
#include "engine/write/chore.h"
#include "engine/write/labels.h"
#include "log/log.h"
#include "model/limits.h"

namespace kslate {
namespace {

constexpr size_t kExpiriesPerStep = 64;
/// The pause between steps of a backlog, which lets writes get their turn.
constexpr std::chrono::milliseconds kBreather{5};

constexpr std::chrono::milliseconds kTransactionPoll{100};

void count_lapsed_leases(Engine& engine) {
  auto counts = engine.store().lapsed_leases_by_class();
  const CatalogPtr catalog = engine.classes().catalog();
  for (const auto& [name, definition] : catalog->classes) engine.metrics().set_lapsed_leases(name, counts[name]);
}

}  // namespace

void Upkeep::review(const std::vector<std::string>& records) {
  run_chore(engine_.services().writer, {.records = {records.begin(), records.end()}}, [&](Batch& batch) {
    for (const std::string& record : records) batch.review(record);
  });
}

bool Upkeep::forget_old_reads() {
  const Timestamp before = engine_.store().now() - limits::kReadsKept;
  const std::vector<CallerKey> reads = engine_.store().reads_before(before);
  run_chore(engine_.services().writer, wanted_to_forget(reads),
            [&](Batch& batch) { forget_reads(batch, reads, before); });
  return std::ssize(reads) == kCallerKeysPerStep;
}

bool Upkeep::step() {
  const std::vector<std::string> due = engine_.store().due_to_expire(kExpiriesPerStep);
  review(due);
  bool more = forget_old_reads() || due.size() == kExpiriesPerStep;
  const CatalogPtr catalog = engine_.classes().refresh();
  for (const auto& [name, definition] : catalog->classes) more = reindex_step(*definition) || more;
  more = engine_.store().clean() || more;
  more = engine_.store().tidy() || more;
  Tree tree(engine_.store());
  tree.save_tiles();
  return more || tree.unsaved_tiles() > 0;
}

void Upkeep::finish() {
  const auto awaits_index = [](const auto& entry) { return !entry.second.finished; };
  while (true) {
    if (step()) continue;
    if (std::ranges::none_of(reindexing_, awaits_index)) return;
    std::this_thread::sleep_for(kTransactionPoll);
  }
}

void Upkeep::finish_indexes() {
  is_quiet_ = true;
  const CatalogPtr catalog = engine_.classes().catalog();
  for (const auto& [name, definition] : catalog->classes) {
    while (reindex_step(*definition)) {
    }
  }
}

bool Upkeep::reindex_step(const RecordClass& definition) {
  Store& store = engine_.store();
  int64_t needed = 1;
  for (const Field& field : definition.fields) needed = std::max(needed, field.is_indexed() ? field.indexed_since : 1);
  Reindexing& progress = reindexing_[definition.name];
  if (progress.revision != needed) {
    const bool finished = store.indexed_revision(definition.name) >= needed;
    progress = {needed, finished ? std::set<std::string>() : store.transactions_under_way(), "", finished};
  }
  if (!progress.awaited.empty()) {
    const std::set<std::string> under_way = store.transactions_under_way();
    std::erase_if(progress.awaited, [&](const std::string& name) { return !under_way.contains(name); });
  }
  if (progress.finished || !progress.awaited.empty()) return false;

  const ChainPage page = store.chains(definition.name, progress.cursor);
  std::vector<std::string> records;
  for (const auto& [state, archived] : page.chains) {
    if (!archived) records.push_back(state->record);
  }
  review(records);
  if (page.next.empty()) {
    store.set_indexed_revision(definition.name, needed);
    if (!is_quiet_) log(Level::kInfo, "class_indexed", {{"class", definition.name}});
  }
  progress.cursor = page.next;
  progress.finished = page.next.empty();
  return !progress.finished;
}

Worker::Worker(Engine& engine, Duration interval)
    : upkeep_(engine), repeater_([this, &engine, interval]() -> Duration {
        try {
          if (upkeep_.step()) return kBreather;
          count_lapsed_leases(engine);
        } catch (const std::exception& error) {
          log(Level::kWarning, "worker_failed", {{"error", error.what()}});
        }
        return interval;
      }) {}

}  // namespace kslate
