#include "store/sqlite/chain_cache.h"

#include <algorithm>

namespace kslate::sqlite {
namespace {

/// A sweep starts early if this many chains are unsaved.
constexpr size_t kUnsavedChains = 28672;
/// Saved chains are dropped while there are more in all than this.
constexpr size_t kKeptChains = 40960;

}  // namespace

void ChainCache::recover(Database& database) {
  sweep_position_ = database.number("SELECT settled FROM progress");
  position_ = last_position(database);
  if (position_ > sweep_position_) arrears_ = std::make_shared<Arrears>(database, sweep_position_);
}

ChainPtr ChainCache::find(const std::string& record) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(record);
  return found == entries_.end() ? nullptr : found->second.chain;
}

ChainPtr ChainCache::find_at_once(const std::string& record) const {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock.owns_lock()) return nullptr;
  const auto found = entries_.find(record);
  return found == entries_.end() ? nullptr : found->second.chain;
}

ChainPtr ChainCache::peek(Database& database, int64_t id, const std::string& record) const {
  std::unique_lock lock(mutex_);
  if (const auto found = entries_.find(record); found != entries_.end() && found->second.chain->id == id)
    return found->second.chain;
  const auto behind = arrears_;
  lock.unlock();
  const ChainPtr chain = load_live_chain(database, id);
  return behind ? behind->caught_up(database, chain) : chain;
}

ChainPtr ChainCache::load(Database& database, const std::string& record) {
  std::unique_lock lock(mutex_);
  if (const auto found = entries_.find(record); found != entries_.end()) return found->second.chain;
  const uint64_t edges = commit_edges_;
  const auto behind = arrears_;
  lock.unlock();
  ChainPtr chain = load_live_chain(database, record);
  if (behind) chain = behind->caught_up(database, std::move(chain));
  lock.lock();
  // A commit meanwhile could have overtaken it.
  if (chain && edges == commit_edges_ && edges % 2 == 0) {
    const auto [entry, is_new] = entries_.try_emplace(record, chain);
    if (is_new) mark(*entry, true);
    trim();
  }
  return chain;
}

ChainPtr ChainCache::unsaved(const std::string& record) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(record);
  return found == entries_.end() || found->second.saved ? nullptr : found->second.chain;
}

void ChainCache::mark(Entries::value_type& entry, bool saved) {
  if (entry.second.saved) saved_.erase(*entry.second.saved);
  entry.second.saved = saved ? std::optional(saved_.insert(saved_.end(), &entry.first)) : std::nullopt;
}

void ChainCache::trim() {
  for (; entries_.size() > kKeptChains && !saved_.empty(); saved_.pop_front()) {
    entries_.erase(entries_.find(*saved_.front()));
  }
}

bool ChainCache::needs_sweep() const {
  const std::lock_guard lock(mutex_);
  return position_ - sweep_position_ >= rows_between_sweeps_ || entries_.size() - saved_.size() >= kUnsavedChains;
}

void ChainCache::start_sweep() {
  to_sweep_.clear();
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [record, entry] : entries_) {
      if (!entry.saved) to_sweep_.emplace_back(entry.chain->id, record);
    }
  }
  if (arrears_) {
    for (const int64_t id : arrears_->chain_ids()) to_sweep_.emplace_back(id, "");
  }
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
        record.empty() ? arrears_->caught_up(database, load_live_chain(database, id)) : unsaved(record);
    if (chain) save_chain(database, *chain);
  }
  if (swept_ == to_sweep_.size()) database.run("UPDATE progress SET settled = ?", sweep_position_);
}

void ChainCache::finish_step() {
  for (; swept_ > 0; --swept_) {
    const auto found = entries_.find(to_sweep_.back().second);
    if (found != entries_.end()) mark(*found, true);
    to_sweep_.pop_back();
  }
  if (!sweeping_ || !to_sweep_.empty()) return;
  sweeping_ = false;
  arrears_ = nullptr;
}

void ChainCache::commit(Database& database, const std::vector<Update>& updates, int64_t position) {
  std::unique_lock lock(mutex_);
  commit_edges_ |= 1;
  // A save shows in the table at once. Readers wait, so that none gets the older cached chain afterwards.
  const auto overtakes = [&](const Update& update) { return update.saved && entries_.contains(update.record); };
  if (std::ranges::none_of(updates, overtakes)) lock.unlock();
  database.run("COMMIT");
  if (!lock.owns_lock()) lock.lock();
  ++commit_edges_;

  position_ = position;
  finish_step();
  for (const Update& update : updates) {
    const auto entry = entries_.try_emplace(update.record).first;
    entry->second.chain = update.chain;
    mark(*entry, update.chain && update.saved);
    if (!update.chain) entries_.erase(entry);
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
