#include "engine/batch.h"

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
  if (!chain.state().expired(loaded_.now)) return chain;
  const bool keep = is_archived_on_expiry(*catalog_->require(class_of(record)), chain.state());
  return retire(record, keep ? Fate::kArchived : Fate::kDiscarded);
}

OpenChain& Batch::retire(const std::string& record, Fate fate) {
  current(record).change().fate = fate;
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

Timestamp Batch::next_time(const OpenChain& chain) {
  return std::max(loaded_.now + ++ticks_, chain.state().head_at.value_or(Timestamp()) + Duration(1));
}

void Batch::review(const std::string& record) {
  ChainChange& change = live(record).change();
  change.replaces_index = change.before != nullptr;
}

void Batch::set_seen(const CallerKey& key, ScopedRead seen) {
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
    changes_.chains.push_back(std::move(change));
  }
  return std::move(changes_);
}

}  // namespace kslate
