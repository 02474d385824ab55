#include "engine/write/labels.h"

#include "model/limits.h"
#include "rules/labels.h"

namespace kslate {
namespace {

/// For estimating a labelled read's size in the store: a fixed cost, three copies of its key, and a cost for each
/// field.
constexpr size_t kEntryBytes = 150;
constexpr size_t kKeyCopies = 3;
constexpr size_t kFieldBytes = 120;

CallerKey trace_key(const std::string& identity, const std::string& label) {
  return {std::string(kTracesRecord), identity, trace_name(label)};
}

size_t stored_bytes(const CallerKey& key, const LabelledRead& read) {
  if (read.empty()) return 0;
  size_t bytes = kEntryBytes + kKeyCopies * (key.record.size() + key.identity.size() + key.name.size());
  for (const auto& [name, seen] : read.fields) bytes += kFieldBytes + name.size();
  return bytes;
}

class RememberRead final : public Job {
 public:
  RememberRead(PendingPtr pending, Shown shown, RateLimit& quota, Reply reply)
      : pending_(std::move(pending)), shown_(std::move(shown)), quota_(quota), reply_(std::move(reply)) {}

  size_t bytes() const override { return bytes_; }

  void want(Wanted& wanted) const override {
    for (const auto& [record, shown] : shown_.records) {
      wanted.records.insert(record);
      wanted.reads.insert(key_of(record));
    }
  }

  void run(Batch& batch) override {
    std::map<CallerKey, LabelledRead> reads;
    size_t growth = 0;
    for (const auto& [record, shown] : shown_.records) {
      const CallerKey key = key_of(record);
      LabelledRead& read = reads[key] = batch.labelled_read(key);
      note_read(read, shown, shown_.at, pending_->request.by_model);
      growth += stored_bytes(key, read) - stored_bytes(key, batch.labelled_read(key));
    }
    past_quota_ = growth > 0 && !quota_.take(pending_->who().identity, growth);
    if (past_quota_) return;
    for (auto& [key, read] : reads) batch.set_labelled_read(key, std::move(read));
  }

  void finish(const Refusal* failure) override {
    if (failure != nullptr) return pending_->reply(reply_of(*failure));
    if (!past_quota_) return pending_->reply(std::move(reply_));
    pending_->reply(
        reply_of({Code::kOverloaded,
                  "this identity is past its quota of labelled reads; use fewer labels, or raise --read-quota"}));
  }

 private:
  CallerKey key_of(const std::string& record) const {
    return {record, pending_->who().identity, pending_->request.label};
  }

  PendingPtr pending_;
  Shown shown_;
  RateLimit& quota_;
  Reply reply_;
  size_t bytes_ = reply_.weight();
  bool past_quota_ = false;
};

}  // namespace

void Label::want(Wanted& wanted, const std::string& record) const {
  if (label_.empty()) return;
  wanted.reads.insert({key_of(record), trace_key(identity_, label_)});
}

void Label::want_reads_in_claim(Wanted& wanted) const {
  for (const std::string& other : read_in_claim_) {
    wanted.records.insert(other);
    wanted.reads.insert(key_of(other));
  }
}

LabelMemory Label::memory_of(Batch& batch, const std::string& record) {
  if (label_.empty()) return {};
  return {.here = &batch.labelled_read(key_of(record)),
          .read_since = [this, &batch](Timestamp since) { return read_since(batch, since); },
          .forgotten = batch.labelled_read(trace_key(identity_, label_)).forgotten,
          .restored_at = batch.origin().restored_at,
          .had_earlier_life = batch.had_earlier_life(record)};
}

std::map<std::string, const LabelledRead*> Label::read_since(Batch& batch, Timestamp since) {
  // The limit, plus the claimed record, plus one more so that the rules can see that the limit is exceeded.
  const std::vector<std::string> records =
      batch.store().records_read(identity_, label_, since, limits::kRecordsReadInClaim + 2);
  std::map<std::string, const LabelledRead*> reads;
  bool locked = true;
  for (const std::string& record : records) {
    if (record == kTracesRecord) continue;
    read_in_claim_.insert(record);
    locked = locked && batch.has_loaded(key_of(record));
    if (locked) reads[record] = &batch.labelled_read(key_of(record));
  }
  if (!locked) throw NotLocked();
  return reads;
}

void Label::note_write(Batch& batch, const Row& row, const Grounds& grounds) const {
  if (label_.empty()) return;
  LabelledRead read = batch.labelled_read(key_of(row.record));
  kslate::note_write(read, row, grounds, batch.now(), by_model_);
  batch.set_labelled_read(key_of(row.record), std::move(read));
}

void Label::note_refusal(Batch& batch, const Row& row) const {
  if (label_.empty()) return;
  std::set<std::string> records{row.record};
  for (const Moved& moved : row.moved) records.insert(moved.record);
  for (const std::string& record : records) {
    if (!batch.has_loaded(key_of(record))) continue;
    LabelledRead read = batch.labelled_read(key_of(record));
    kslate::note_refusal(read, record, row, batch.now());
    batch.set_labelled_read(key_of(record), std::move(read));
  }
}

std::unique_ptr<Job> make_remembering_job(PendingPtr pending, Shown shown, RateLimit& quota, Reply reply) {
  return std::make_unique<RememberRead>(std::move(pending), std::move(shown), quota, std::move(reply));
}

Wanted wanted_to_forget(const std::vector<CallerKey>& reads) {
  Wanted wanted;
  for (const CallerKey& key : reads) {
    wanted.records.insert({key.record, std::string(kTracesRecord)});
    wanted.reads.insert({key, trace_key(key.identity, key.name)});
  }
  return wanted;
}

void forget_reads(Batch& batch, const std::vector<CallerKey>& reads, Timestamp before) {
  for (const CallerKey& key : reads) {
    const LabelledRead& read = batch.labelled_read(key);
    if (read.last_used_at() >= before) continue;
    LabelledRead trace = batch.labelled_read(trace_key(key.identity, key.name));
    note_forgotten(trace, read, batch.current(key.record).state());
    batch.set_labelled_read(trace_key(key.identity, key.name), std::move(trace));
    batch.set_labelled_read(key, {});
  }
}

}  // namespace kslate
