#include "store/sqlite/chain_cache.h"

#include <algorithm>

namespace kslate::sqlite {
namespace {

/// A sweep starts early if this many chains are unsaved.
constexpr size_t kUnsavedChains = 28672;
/// Saved chains are evicted while the cache holds more chains than this.
constexpr size_t kKeptChains = 40960;

}  // namespace

std::shared_ptr<const ReplayBacklog> ChainCache::backlog() const {
  const Lock lock(mutex_);
  return backlog_;
}

void ChainCache::recover(Database& database) {
  const Lock lock(mutex_);
  sweep_position_ = database.number("SELECT settled FROM progress");
  position_ = last_position(database);
  if (position_ > sweep_position_) backlog_ = std::make_shared<ReplayBacklog>(database, sweep_position_);
}

ChainPtr ChainCache::find(const std::string& record) const {
  const Lock lock(mutex_);
  const auto found = cached_.find(record);
  return found == cached_.end() ? nullptr : found->second.chain;
}

ChainPtr ChainCache::find_at_once(const std::string& record) const {
  if (!mutex_.try_lock()) return nullptr;
  const Lock lock(mutex_, std::adopt_lock);
  const auto found = cached_.find(record);
  return found == cached_.end() ? nullptr : found->second.chain;
}

ChainPtr ChainCache::peek(Database& database, int64_t id, const std::string& record) const {
  Lock lock(mutex_);
  if (const auto found = cached_.find(record); found != cached_.end() && found->second.chain->id == id)
    return found->second.chain;
  const auto behind = backlog_;
  lock.unlock();
  const ChainPtr chain = load_live_chain(database, id);
  return behind ? behind->caught_up(database, chain) : chain;
}

ChainPtr ChainCache::load(Database& database, const std::string& record) {
  Lock lock(mutex_);
  if (const auto found = cached_.find(record); found != cached_.end()) return found->second.chain;
  const uint64_t edges = commit_edges_;
  const auto behind = backlog_;
  lock.unlock();
  ChainPtr chain = load_live_chain(database, record);
  if (behind) chain = behind->caught_up(database, std::move(chain));
  lock.lock();
  // The chain is cached only if no commit overlapped the load, since a commit could have made it stale.
  if (chain && edges == commit_edges_ && edges % 2 == 0) {
    const auto [cached, is_new] = cached_.try_emplace(record, chain);
    if (is_new) mark(*cached, true);
    trim();
  }
  return chain;
}

ChainPtr ChainCache::unsaved(const std::string& record) const {
  const Lock lock(mutex_);
  const auto found = cached_.find(record);
  return found == cached_.end() || found->second.saved ? nullptr : found->second.chain;
}

void ChainCache::mark(ByRecord::value_type& cached, bool saved) {
  if (cached.second.saved) saved_.erase(*cached.second.saved);
  cached.second.saved = saved ? std::optional(saved_.insert(saved_.end(), &cached.first)) : std::nullopt;
}

void ChainCache::trim() {
  for (; cached_.size() > kKeptChains && !saved_.empty(); saved_.pop_front()) {
    cached_.erase(cached_.find(*saved_.front()));
  }
}

bool ChainCache::needs_sweep() const {
  const Lock lock(mutex_);
  return position_ - sweep_position_ >= rows_between_sweeps_ || cached_.size() - saved_.size() >= kUnsavedChains;
}

void ChainCache::start_sweep() {
  to_sweep_.clear();
  Lock lock(mutex_);
  for (const auto& [record, cached] : cached_) {
    if (!cached.saved) to_sweep_.emplace_back(cached.chain->id, record);
  }
  if (backlog_) {
    for (const int64_t id : backlog_->chain_ids()) to_sweep_.emplace_back(id, "");
  }
  lock.unlock();
  std::ranges::sort(to_sweep_, std::greater());
  sweep_position_ = position_;
  sweeping_ = true;
}

void ChainCache::sweep(Database& database, size_t count) {
  if (!sweeping_ && needs_sweep()) start_sweep();
  if (!sweeping_) return;
  swept_ = std::min(count, to_sweep_.size());
  for (size_t step = 1; step <= swept_; ++step) {
    const auto& [id, record] = to_sweep_[to_sweep_.size() - step];
    const ChainPtr chain =
        record.empty() ? backlog()->caught_up(database, load_live_chain(database, id)) : unsaved(record);
    if (chain) save_chain(database, *chain);
  }
  if (swept_ == to_sweep_.size()) database.run("UPDATE progress SET settled = ?", sweep_position_);
}

void ChainCache::finish_step() {
  for (; swept_ > 0; --swept_) {
    const auto found = cached_.find(to_sweep_.back().second);
    if (found != cached_.end()) mark(*found, true);
    to_sweep_.pop_back();
  }
  if (!sweeping_ || !to_sweep_.empty()) return;
  sweeping_ = false;
  backlog_ = nullptr;
}

void ChainCache::commit(Database& database, const std::vector<Update>& updates, int64_t position) {
  Lock lock(mutex_);
  commit_edges_ |= 1;
  // A save shows in the table at once. Readers wait, so that none gets the older cached chain afterwards.
  bool outdates_cached = false;
  for (const Update& update : updates)
    outdates_cached = outdates_cached || (update.saved && cached_.contains(update.record));
  if (outdates_cached) {
    database.run("COMMIT");
  } else {
    lock.unlock();
    database.run("COMMIT");
    lock.lock();
  }
  ++commit_edges_;

  position_ = position;
  finish_step();
  for (const Update& update : updates) {
    const auto cached = cached_.try_emplace(update.record).first;
    cached->second.chain = update.chain;
    mark(*cached, update.chain && update.saved);
    if (!update.chain) cached_.erase(cached);
  }
  trim();
}

void ChainCache::settle(Database& database) {
  start_sweep();
  database.run("BEGIN IMMEDIATE");
  sweep(database, to_sweep_.size());
  commit(database, {}, position_);
}

}  // namespace kslate::sqlite
