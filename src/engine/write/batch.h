#pragma once

#include <deque>
#include <map>
#include <string>

#include "engine/chains/open_chain.h"
#include "model/record_class.h"

namespace kslate {

/// The working copy of one store transaction. Each job sees what the jobs before it did.
class Batch {
 public:
  Batch(Store& store, const Wanted& wanted, Loaded loaded, CatalogPtr catalog);

  Store& store() const { return store_; }
  const CatalogPtr& catalog() const { return catalog_; }
  bool has_locked(const std::string& record) const { return wanted_.records.contains(record); }
  bool has_loaded(const CallerKey& read) const { return wanted_.reads.contains(read); }
  bool has_loaded(const ChainName& archive) const { return wanted_.archives.contains(archive); }
  Timestamp now() const { return loaded_.time.now; }
  const Origin& origin() const { return loaded_.origin; }
  /// The number that the record's new versions must be above, whatever its chain holds.
  int64_t version_floor(const std::string& record) const;
  bool had_earlier_life(const std::string& record);

  /// The record's chain that has not been retired or, if it has none, an empty one.
  OpenChain& current(const std::string& record);
  /// Like `current`, but first retires the chain if it has expired.
  OpenChain& live(const std::string& record);
  /// The live chain's state. Throws CHAIN_BROKEN if it is damaged.
  const RecordState& intact_state(const std::string& record);
  /// The archived chain of that name; null if there is none.
  OpenChain* archive(const ChainName& name);
  /// Ends the record's current chain, and returns the empty one that follows it.
  OpenChain& retire(const std::string& record, Fate fate);
  /// The moment at which the chain's next row is decided, and that row's time. The time is later than the previous
  /// row's, even if the wall clock has gone back.
  std::pair<Moment, Timestamp> next_time(const OpenChain& chain);

  /// Retires the record's chain if it has expired. Otherwise has the store save its expiry and index entries afresh.
  void review(const std::string& record);

  /// The needs that a field of any record holds. Unless that record is locked, the batch must have locked `kNeedsLock`.
  std::vector<std::string> needs_of(const std::string& record, const std::string& field);
  /// False only if no task needs the record, in the store or in this batch.
  bool is_needed(const std::string& record);
  void note_needed(const std::vector<std::string>& records) { needed_.insert(records.begin(), records.end()); }

  /// The labelled read under that key; empty if the label has not read the record.
  const LabelledRead& labelled_read(const CallerKey& key) { return loaded_.reads[key]; }
  void set_labelled_read(const CallerKey& key, LabelledRead seen);
  /// The answer kept under an idempotency key; null if the key is unused.
  const KeptAnswer* kept_answer(const CallerKey& key) const;
  void keep_answer(const CallerKey& key, KeptAnswer answer);

  Changes finish() &&;

 private:
  /// Like `live`, but opens and retires nothing. Null if the record is not locked.
  const RecordState* peek(const std::string& record) const;

  Store& store_;
  const Wanted& wanted_;
  Loaded loaded_;
  CatalogPtr catalog_;
  /// One microsecond for each row that has been given a time.
  Duration ticks_{};
  /// The batch's chains, in the order in which they were opened.
  std::deque<OpenChain> chains_;
  std::map<std::string, OpenChain*, std::less<>> current_;
  std::set<std::string> reviewed_;
  std::set<std::string> needed_;
  Changes changes_;
};

/// Runs one batch outside any writer's queue, for work on a store that is not serving callers.
void run_batch(Store& store, const CatalogPtr& catalog, const Wanted& wanted, const std::function<void(Batch&)>& work);

}  // namespace kslate
