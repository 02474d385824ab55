#include "store/sqlite/chain_cache.h"

#include <algorithm>

namespace kslate::sqlite {
namespace {

/// A sweep starts early if the unsaved chains take this much memory.
constexpr size_t kUnsavedBytes = 104 << 20;
/// Saved chains are evicted while the cache takes more memory than this.
constexpr size_t kKeptBytes = 128 << 20;
/// What a cached chain takes beside its texts.
constexpr size_t kBytesPerChain = 140;
/// A sweep saves this many chains at a time, since the pages at the ends of each step are written twice.
constexpr int64_t kStep = 256;
constexpr std::chrono::minutes kTidyingInterval{10};

bool is_cacheable(const ChainPtr& chain) { return chain && !chain->state->unreadable(); }

}  // namespace

size_t ChainCache::bytes_of(const ByRecord::value_type& cached) {
  return kBytesPerChain + cached.first.size() + cached.second.chain.bytes.size();
}

ChainCache::Stripe& ChainCache::stripe_of(const std::string& record) const {
  return stripes_[std::hash<std::string>()(record) % stripes_.size()];
}

ChainPtr ChainCache::cached_chain(const std::string& record) const {
  ChainPtr& last_used = stripe_of(record).last_used;
  if (last_used && last_used->state->record == record) return last_used;
  const auto found = cached_.find(record);
  return found == cached_.end() ? nullptr : last_used = found->second.chain.unpacked();
}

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
  return cached_chain(record);
}

ChainPtr ChainCache::find_at_once(const std::string& record) const {
  if (!mutex_.try_lock()) return nullptr;
  const Lock lock(mutex_, std::adopt_lock);
  return cached_chain(record);
}

ChainPtr ChainCache::peek(Database& database, int64_t id, const std::string& record) const {
  Lock lock(mutex_);
  if (ChainPtr cached = cached_chain(record); cached && cached->id == id) return cached;
  const auto behind = backlog_;
  lock.unlock();
  const ChainPtr chain = load_live_chain(database, id);
  return behind ? behind->caught_up(database, chain) : chain;
}

ChainPtr ChainCache::load(Database& database, const std::string& record) {
  Lock lock(mutex_);
  if (ChainPtr cached = cached_chain(record)) return cached;
  const uint64_t edges = stripe_of(record).commit_edges;
  const auto behind = backlog_;
  lock.unlock();
  ChainPtr chain = load_live_chain(database, record);
  if (behind) chain = behind->caught_up(database, std::move(chain));
  if (!is_cacheable(chain)) return chain;
  PackedChain packed(*chain);
  lock.lock();
  // A commit that overlapped the load could have made the chain stale.
  if (edges % 2 == 0 && edges == stripe_of(record).commit_edges) {
    put(record, std::move(packed), true);
    trim();
  }
  return chain;
}

std::optional<PackedChain> ChainCache::unsaved(const std::string& record) const {
  const Lock lock(mutex_);
  const auto found = cached_.find(record);
  return found == cached_.end() || is_saved(found->second) ? std::nullopt : std::optional(found->second.chain);
}

void ChainCache::uncount(ByRecord::value_type& cached) {
  (is_saved(cached.second) ? saved_bytes_ : unsaved_bytes_) -= bytes_of(cached);
  if (is_saved(cached.second)) saved_.erase(std::exchange(cached.second.saved, saved_.end()));
}

void ChainCache::mark_saved(ByRecord::value_type& cached) {
  uncount(cached);
  cached.second.saved = saved_.insert(saved_.end(), &cached.first);
  saved_bytes_ += bytes_of(cached);
}

void ChainCache::put(const std::string& record, PackedChain chain, bool saved) {
  auto cached = cached_.find(record);
  if (cached == cached_.end()) {
    cached = cached_.emplace(record, Cached{std::move(chain), saved_.end()}).first;
  } else {
    uncount(*cached);
    cached->second.chain = std::move(chain);
  }
  unsaved_bytes_ += bytes_of(*cached);
  if (saved) mark_saved(*cached);
}

void ChainCache::drop(ByRecord::iterator cached) {
  if (cached == cached_.end()) return;
  uncount(*cached);
  cached_.erase(cached);
}

void ChainCache::trim() {
  while (saved_bytes_ + unsaved_bytes_ > kKeptBytes && !saved_.empty()) drop(cached_.find(*saved_.front()));
}

bool ChainCache::needs_sweep() const {
  const Lock lock(mutex_);
  return position_ - sweep_position_ >= rows_between_sweeps_ || unsaved_bytes_ >= kUnsavedBytes;
}

void ChainCache::start_sweep() {
  to_sweep_.clear();
  Lock lock(mutex_);
  const std::vector<int64_t> behind = backlog_ ? backlog_->chain_ids() : std::vector<int64_t>();
  to_sweep_.reserve(cached_.size() - saved_.size() + behind.size());
  for (const auto& [record, cached] : cached_) {
    if (!is_saved(cached)) to_sweep_.emplace_back(cached.chain.id, record);
  }
  lock.unlock();
  for (const int64_t id : behind) to_sweep_.emplace_back(id, "");
  std::ranges::sort(to_sweep_, std::greater());
  sweep_position_ = position_;
  sweeping_ = true;
}

bool ChainCache::tidy(Database& database, Timestamp now) {
  if (!next_tidying_) next_tidying_ = now + kTidyingInterval;
  const bool is_due = now >= *next_tidying_;
  if (is_due && !sweeping_ && position_ > sweep_position_) start_sweep();
  sweep(database, is_due ? kStep : 0);
  const bool has_more = is_due && sweeping_ && swept_ < to_sweep_.size();
  if (is_due && !has_more) next_tidying_ = now + kTidyingInterval;
  return has_more;
}

void ChainCache::sweep(Database& database, int64_t count) {
  if (!sweeping_ && needs_sweep()) start_sweep();
  swept_ = 0;
  if (!sweeping_) return;
  credit_ += count;
  if (credit_ < std::min({kStep, rows_between_sweeps_, std::ssize(to_sweep_)})) return;
  swept_ = std::min<size_t>(std::exchange(credit_, 0), to_sweep_.size());
  for (size_t step = 1; step <= swept_; ++step) {
    const auto& [id, record] = to_sweep_[to_sweep_.size() - step];
    if (!record.empty()) {
      if (const auto packed = unsaved(record)) save_chain(database, *packed);
    } else if (const ChainPtr chain = backlog()->caught_up(database, load_live_chain(database, id))) {
      save_chain(database, *chain);
    }
  }
  if (swept_ == to_sweep_.size()) database.run("UPDATE progress SET settled = ?", sweep_position_);
}

void ChainCache::finish_step() {
  for (; swept_ > 0; --swept_) {
    const auto found = cached_.find(to_sweep_.back().second);
    if (found != cached_.end()) mark_saved(*found);
    to_sweep_.pop_back();
  }
  if (!sweeping_ || !to_sweep_.empty()) return;
  sweeping_ = false;
  to_sweep_.shrink_to_fit();
  backlog_ = nullptr;
}

void ChainCache::settle(Database& database) {
  start_sweep();
  sweep(database, std::ssize(to_sweep_));
}

void ChainCache::commit(Database& database, const std::vector<Update>& updates, int64_t position) {
  std::vector<std::optional<PackedChain>> packed(updates.size());
  for (size_t index = 0; index < updates.size(); ++index) {
    if (is_cacheable(updates[index].chain)) packed[index].emplace(*updates[index].chain);
  }
  Lock lock(mutex_);
  // A save shows in the table at once. Readers wait, so that none gets the older cached chain afterwards.
  bool outdates_cached = false;
  for (const Update& update : updates) {
    Stripe& stripe = stripe_of(update.record);
    stripe.commit_edges |= 1;
    if (!update.saved) continue;
    stripe.last_used = nullptr;
    outdates_cached = outdates_cached || cached_.contains(update.record);
  }
  if (outdates_cached) {
    database.run("COMMIT");
  } else {
    lock.unlock();
    database.run("COMMIT");
    lock.lock();
  }

  position_ = position;
  finish_step();
  for (auto chain = packed.begin(); const Update& update : updates) {
    Stripe& stripe = stripe_of(update.record);
    stripe = {stripe.commit_edges + stripe.commit_edges % 2, *chain ? update.chain : nullptr};
    if (*chain) {
      put(update.record, std::move(**chain), update.saved);
    } else {
      drop(cached_.find(update.record));
    }
    ++chain;
  }
  trim();
}

}  // namespace kslate::sqlite
