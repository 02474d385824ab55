#include "engine/batch.h"

#include "engine/bridges.h"
#include "engine/indexing.h"
#include "rules/expiry.h"

namespace kslate {

Batch::Batch(Store& store, const Wanted& wanted, Loaded loaded, CatalogPtr catalog)
    : store_(store), wanted_(wanted), loaded_(std::move(loaded)), catalog_(std::move(catalog)) {}

OpenChain& Batch::current(const std::string& record) {
  OpenChain*& chain = current_[record];
  if (chain != nullptr) return *chain;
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

OpenChain& Batch::retire(const std::string& record, Fate fate) {
  OpenChain& chain = current(record);
  chain.change().fate = fate;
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
  // Short of a step of the clock, deadlines count from the row's time.
  if (at - time.wall() < kJitter) time.now += at - time.wall();
  return {time, at};
}

void Batch::review(const std::string& record) {
  ChainChange& change = live(record).change();
  change.replaces_index = change.before != nullptr;
}

void Batch::set_seen(const CallerKey& key, ScopedRead seen) {
  if (loaded_.reads[key] == seen) return;
  loaded_.reads[key] = seen;
  changes_.reads[key] = std::move(seen);
}

const Remembered* Batch::earlier_request(const CallerKey& key) const {
  const auto found = loaded_.requests.find(key);
  return found == loaded_.requests.end() ? nullptr : &found->second;
}

void Batch::remember_request(const CallerKey& key, Remembered request) {
  loaded_.requests[key] = request;
  changes_.requests[key] = std::move(request);
}

Changes Batch::finish() && {
  for (OpenChain& chain : chains_) {
    ChainChange& change = chain.change();
    if (change.rows.empty() && !change.retires() && !change.replaces_index) continue;
    indexing::add_entries(store_, *catalog_->require(class_of(chain.state().record)), chain);
    if (change.fate == Fate::kDiscarded && change.before) {
      std::vector<Dependency> bridges = bridges_over(store_, *change.before);
      change.is_bridged = !bridges.empty();
      std::ranges::move(bridges, std::back_inserter(changes_.dependencies));
    }
    changes_.chains.push_back(std::move(change));
  }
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
