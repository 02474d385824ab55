#include "engine/write/batch.h"

#include "base/invariant.h"
#include "engine/chains/queue_index.h"
#include "engine/chains/rows.h"
#include "engine/write/changes.h"
#include "rules/expiry.h"
#include "rules/needs.h"

namespace kslate {

Batch::Batch(Store& store, const Wanted& wanted, Loaded loaded, CatalogPtr catalog)
    : store_(store), wanted_(wanted), loaded_(std::move(loaded)), catalog_(std::move(catalog)) {}

OpenChain& Batch::current(const std::string& record) {
  OpenChain*& chain = current_[record];
  if (chain != nullptr) return *chain;
  invariant(has_locked(record), "a batch looks only at the records that it has locked");
  const auto stored = loaded_.states.find(record);
  chain = stored == loaded_.states.end() ? &chains_.emplace_back(store_, record)
                                         : &chains_.emplace_back(store_, stored->second, false);
  return *chain;
}

OpenChain& Batch::live(const std::string& record) {
  OpenChain& chain = current(record);
  if (!chain.state().expired(now())) return chain;
  const bool keep = is_archived_on_expiry(*catalog_->require(class_of(record)), chain.state());
  return retire(record, keep ? Fate::kArchived : Fate::kDiscarded);
}

const RecordState& Batch::intact_state(const std::string& record) {
  const RecordState& state = live(record).state();
  check_intact(state);
  return state;
}

OpenChain& Batch::retire(const std::string& record, Fate fate) {
  OpenChain& chain = current(record);
  chain.retire(fate);
  if (chain.state().exists()) {
    int64_t& last = loaded_.last_versions[record];
    changes_.last_versions[name_hash(record)] = last = std::max(last, chain.state().record_version);
  }
  return *(current_[record] = &chains_.emplace_back(store_, record));
}

OpenChain* Batch::archive(const ChainName& name) {
  for (OpenChain& chain : chains_) {
    const bool is_it = chain.state().record == name.record && chain.state().epoch == name.epoch;
    if (is_it && chain.change().fate == Fate::kArchived) return &chain;
  }
  const auto stored = loaded_.archives.find(name);
  return stored == loaded_.archives.end() ? nullptr : &chains_.emplace_back(store_, stored->second, true);
}

int64_t Batch::version_floor(const std::string& record) const {
  const auto earlier = loaded_.last_versions.find(record);
  const bool is_new = !current_.contains(record) || !current_.at(record)->state().exists();
  return std::max(origin().version_floor, is_new && earlier != loaded_.last_versions.end() ? earlier->second : 0);
}

bool Batch::had_earlier_life(const std::string& record) {
  const RecordState& state = live(record).state();
  return state.exists() ? state.version_floor() > origin().version_floor : loaded_.last_versions.contains(record);
}

std::pair<Moment, Timestamp> Batch::next_time(const OpenChain& chain) {
  constexpr std::chrono::milliseconds kJitter{100};
  Moment time{now() + ++ticks_, loaded_.time.lead};
  const Timestamp at = std::max(time.wall(), chain.state().head_at.value_or(Timestamp()) + Duration(1));
  // Unless the clock has stepped, deadlines count from the row's time.
  if (at - time.wall() < kJitter) time.now += at - time.wall();
  return {time, at};
}

void Batch::review(const std::string& record) {
  live(record).replace_index();
  reviewed_.insert(record);
}

const RecordState* Batch::peek(const std::string& record) const {
  static const RecordState missing;
  if (!has_locked(record)) return nullptr;
  const RecordState* state = &missing;
  if (const auto stored = loaded_.states.find(record); stored != loaded_.states.end()) state = stored->second.get();
  if (const auto opened = current_.find(record); opened != current_.end()) state = &opened->second->state();
  return state->expired(now()) ? &missing : state;
}

std::vector<std::string> Batch::needs_of(const std::string& record, const std::string& field) {
  std::optional<Json> value;
  if (has_locked(record)) {
    value = indexing::indexable_value(live(record), field);
  } else if (const StatePtr state = store_.current(record); state && !state->expired(now())) {
    value = indexing::indexable_value(OpenChain(store_, state, false), field);
  }
  return needs_in(value.value_or(Json()), class_of(record)).value_or(std::vector<std::string>());
}

bool Batch::is_needed(const std::string& record) {
  if (needed_.contains(record)) return true;
  for (const auto& [name, definition] : catalog_->classes) {
    int64_t revision = 0;
    for (const Field& task : definition->fields) {
      if (!task.order.needs.empty()) revision = std::max(revision, task.indexed_since);
    }
    if (revision == 0) continue;
    if (store_.indexed_revision(name) < revision) return true;
    if (!store_.find({.class_name = name, .list = indexing::needers_of(record)}).empty()) return true;
  }
  return false;
}

void Batch::set_labelled_read(const CallerKey& key, LabelledRead seen) {
  if (loaded_.reads[key] == seen) return;
  loaded_.reads[key] = seen;
  changes_.reads[key] = std::move(seen);
}

const KeptAnswer* Batch::kept_answer(const CallerKey& key) const {
  if (const auto added = changes_.kept_answers.find(key); added != changes_.kept_answers.end()) return &added->second;
  const auto found = loaded_.kept_answers.find(key);
  return found == loaded_.kept_answers.end() ? nullptr : &found->second;
}

void Batch::keep_answer(const CallerKey& key, KeptAnswer answer) {
  invariant(wanted_.kept_answers.contains(key), "an idempotency key is looked up before it is used");
  changes_.kept_answers[key] = std::move(answer);
}

Changes Batch::finish() && {
  const Surroundings around{store_, *catalog_, loaded_.time, [this](const std::string& record) { return peek(record); },
                            std::move(reviewed_)};
  changes_.chains.reserve(chains_.size());
  changes_.rows.reserve(chains_.size());
  for (OpenChain& chain : chains_) {
    if (chain.is_changed()) add_changes(store_, around, chain, changes_);
  }
  // Their times would not do: after the clock is set back, a record's times stay ahead of it.
  if (!std::ranges::is_sorted(changes_.rows, {}, &AddedRow::turn))
    std::ranges::sort(changes_.rows, {}, &AddedRow::turn);
  return std::move(changes_);
}

void run_batch(Store& store, const CatalogPtr& catalog, const Wanted& wanted, const std::function<void(Batch&)>& work) {
  // Another process that does the same work holds its locks for a moment each time.
  constexpr int kAttempts = 100;
  for (int attempt = 1; !wanted.records.empty(); ++attempt) {
    try {
      return store.transact(wanted, [&](Loaded loaded) {
        Batch batch(store, wanted, std::move(loaded), catalog);
        work(batch);
        return std::move(batch).finish();
      });
    } catch (const RecordsLocked&) {
      if (attempt == kAttempts) throw;
    }
  }
}

}  // namespace kslate
