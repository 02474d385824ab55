#pragma once

#include "engine/pending.h"
#include "engine/rate_limit.h"
#include "engine/write/writer.h"
#include "rules/inference.h"

// What the store keeps of the reads and writes that carry a label.
namespace kslate {

/// A writing call's label, if it has one.
class Label {
 public:
  explicit Label(const Pending& pending)
      : identity_(pending.who().identity), label_(pending.request.label), by_model_(pending.request.by_model) {}

  void want(Wanted& wanted, const std::string& record) const;
  void want_reads_in_claim(Wanted& wanted) const;
  /// What the store knows of the label. The result's `read_since` throws NotLocked unless the batch has locked those
  /// records.
  LabelMemory memory_of(Batch& batch, const std::string& record);

  void note_write(Batch& batch, const Row& row, const Grounds& grounds) const;
  void note_refusal(Batch& batch, const Row& row) const;

 private:
  CallerKey key_of(const std::string& record) const { return {record, identity_, label_}; }
  std::map<std::string, const LabelledRead*> read_since(Batch& batch, Timestamp since);

  std::string identity_;
  std::string label_;
  bool by_model_;
  /// The records that the label turned out to have read during a claim, which the next run must lock.
  std::set<std::string> read_in_claim_;
};

/// A job that stores the versions that a labelled read showed, and only then sends the reply. `quota` counts in bytes.
std::unique_ptr<Job> make_remembering_job(PendingPtr pending, Shown shown, RateLimit& quota, Reply reply);

/// What a batch needs in order to forget those reads.
Wanted wanted_to_forget(const std::vector<CallerKey>& reads);
/// Deletes those of `reads` that were last used before `before`, and leaves a trace of each.
void forget_reads(Batch& batch, const std::vector<CallerKey>& reads, Timestamp before);

}  // namespace kslate
