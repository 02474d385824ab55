#include "engine/write/write_job.h"

#include <fmt/core.h>

#include "base/crypto.h"
#include "engine/read/values.h"
#include "engine/write/archives.h"
#include "engine/write/completion.h"
#include "engine/write/labels.h"
#include "engine/write/retry_key.h"
#include "rules/apply.h"
#include "rules/late_write.h"
#include "rules/modes/action_rules.h"
#include "rules/needs.h"
#include "rules/stops.h"

namespace kslate {
namespace {

constexpr size_t kTransactionIdBytes = 12;

/// Rewords a refusal caused by an earlier write of the same transaction. That write is rolled back, so the refusal must
/// not refer to its row.
void blame_own_write(Refusal& refusal, const std::string& field, int64_t version) {
  const std::string cause = fmt::format("an earlier write of this transaction takes {} to version {}", field, version);
  if (refusal.code == Code::kStale) {
    refusal.message = cause + ", which this one must expect";
  } else if (refusal.code == Code::kAlreadySpent) {
    refusal.message = cause + " by spending it, so none of its writes was applied";
  }
  refusal.details.erase("digest");
  refusal.details.erase("at");
}

class WriteJob final : public Job {
 public:
  WriteJob(Services& services, PendingPtr pending, AdmittedWrites admitted)
      : services_(services),
        pending_(std::move(pending)),
        writes_(std::move(admitted.writes)),
        catalog_(std::move(admitted.catalog)),
        cited_(std::move(admitted.cited)),
        txn_(admitted.is_transaction ? random_hex(kTransactionIdBytes) : "") {
    for (const PreparedWrite& write : writes_) bytes_ += write.bytes();
  }

  size_t bytes() const override { return bytes_; }

  void want(Wanted& wanted) const override {
    retry_.want(wanted);
    label_.want_reads_in_claim(wanted);
    wanted.records.insert(also_needed_.begin(), also_needed_.end());
    wanted.archives.insert(archives_needed_.begin(), archives_needed_.end());
    for (const PreparedWrite& write : writes_) {
      const Command& command = write.command();
      wanted.records.insert(command.record);
      label_.want(wanted, command.record);
      if (!command.epoch.empty() && traits_of(command).erases) wanted.archives.insert({command.record, command.epoch});
      for (const Handle& handle : command.seen) {
        wanted.records.insert(handle.record);
        label_.want(wanted, handle.record);
      }
      if (write.admission().refusal) continue;
      const std::vector<std::string>& needs = write.admission().needs;
      if (!needs.empty()) wanted.records.emplace(kNeedsLock);
      wanted.records.insert(needs.begin(), needs.end());
      for (const Citation& seen : command.basis) wanted.records.insert(seen.record);
      for (const Premise& premise : command.premises()) {
        if (premise.record.empty()) continue;
        wanted.records.insert(premise.record);
        if (command.by_model) label_.want(wanted, premise.record);
      }
    }
  }

  void run(Batch& batch) override {
    completion_ = {};
    marks_.clear();
    wants_more_ = false;
    try {
      if (batch.catalog()->version != catalog_->version) admit_again(batch.catalog());
      check_stops();
      write_all(batch);
    } catch (const NotLocked&) {
      rewind();
      wants_more_ = true;
    } catch (Refusal& refusal) {
      rewind();
      completion_ = {.reply = located(std::move(refusal))};
    }
  }

  bool wants_more() const override { return wants_more_; }

  void finish(const Refusal* failure) override {
    if (failure != nullptr) return pending_->refuse(*failure);
    complete_write(services_, pending_, std::move(completion_));
  }

 private:
  const Principal& who() const { return pending_->who(); }

  /// The refusal as a reply that names the write being decided.
  Reply located(Refusal refusal) const {
    const Command& command = writes_[index_].command();
    if (txn_.empty()) {
      refusal.locate(command.record, command.field);
    } else {
      locate_in_transaction(refusal, index_, command);
    }
    return reply_of(std::move(refusal));
  }

  void admit_again(const CatalogPtr& catalog) {
    const auto citing = std::ranges::count_if(writes_, needs_cited_rows);
    std::vector<PreparedWrite> writes = writes_;
    for (index_ = 0; index_ < writes.size(); ++index_) writes[index_].admit_again(*catalog, who());
    index_ = 0;
    // The rows that a write cites are not looked up while it stands refused.
    if (std::ranges::count_if(writes, needs_cited_rows) > citing)
      throw Refusal(Code::kUnavailable, "the policy changed while the write waited; retry");
    writes_ = std::move(writes);
    catalog_ = catalog;
  }

  /// Checked in the batch, so that no write follows the answer to a stop, on any gateway.
  void check_stops() {
    for (index_ = 0; !catalog_->stops.empty() && index_ < writes_.size(); ++index_) {
      const Command& command = writes_[index_].command();
      Check refusal = pending_->stop_in(*catalog_);
      if (!refusal && command.is<action::Claim>())
        refusal = check_not_stopped(*catalog_, who().identity, command.as<action::Claim>().instance);
      if (refusal) throw std::move(*refusal);
    }
  }

  /// Ends the live chain, and adds a deletion to each other archive.
  void delete_other_lives(Batch& batch, const PreparedWrite& write, const OpenChain& deleted) {
    if (deleted.change().fate == Fate::kLive) batch.retire(write.command().record, Fate::kArchived);
    for (OpenChain* archive : undeleted_archives(batch, write.command().record, archives_needed_)) {
      write.append(*archive, *decide(write.command(), write.admission(), situation_of(batch, write, *archive)).row);
    }
  }

  OpenChain& chain_of(Batch& batch, const PreparedWrite& write) {
    const Command& command = write.command();
    OpenChain& live = batch.live(command.record);
    if (command.is<action::Delete>() && !write.admission().refusal) {
      const std::vector<OpenChain*> archives = undeleted_archives(batch, command.record, archives_needed_);
      return live.state().seq == 0 && !archives.empty() ? *archives.back() : live;
    }
    OpenChain* archive = traits_of(command).erases ? batch.archive({command.record, command.epoch}) : nullptr;
    return archive != nullptr ? *archive : live;
  }

  /// Throws NotLocked unless the batch has locked all of the records. The job then runs again with them locked.
  void require_locked(const Batch& batch, std::span<const std::string> records) {
    if (std::ranges::all_of(records, [&](const std::string& record) { return batch.has_locked(record); })) return;
    also_needed_.insert(records.begin(), records.end());
    throw NotLocked();
  }

  Situation situation_of(Batch& batch, const PreparedWrite& write, OpenChain& chain) {
    Situation situation = write.situation(batch, chain, who());
    situation.label = label_.memory_of(batch, write.command().record);
    situation.request_digest = pending_->request.digest;
    situation.txn = txn_;
    situation.cited = [this](const Citation& citation) {
      return cited_.contains(citation) ? &cited_.at(citation) : nullptr;
    };
    situation.will_need = [this, &batch](const std::vector<std::string>& records) { require_locked(batch, records); };
    situation.premised = [this, &batch](const std::string& record) -> const RecordState& {
      if (const auto written = marks_.find(record); written != marks_.end()) return written->second.second.state;
      require_locked(batch, {&record, 1});
      return batch.intact_state(record);
    };
    return situation;
  }

  void write_all(Batch& batch) {
    // Step 9 comes after the earlier steps of every write.
    const bool all_admitted =
        std::ranges::none_of(writes_, [](const PreparedWrite& write) { return write.admission().refusal.has_value(); });
    api::Receipts answer{.txn = txn_};
    std::vector<std::pair<Row, Grounds>> labelled;
    Reply& reply = completion_.reply;
    for (index_ = 0; index_ < writes_.size(); ++index_) {
      const PreparedWrite& write = writes_[index_];
      OpenChain& chain = chain_of(batch, write);
      if (!txn_.empty()) marks_.try_emplace(write.command().record, &chain, chain.mark());
      Situation situation = situation_of(batch, write, chain);
      if (all_admitted && index_ == 0) situation.earlier = retry_.earlier(batch);
      Decision decision = decide(write.command(), write.admission(), situation);
      // A deletion that finds nothing still clears out what has expired, or what an earlier one left in the files.
      completion_.must_clean = write.command().is<action::Delete>() && !write.admission().refusal;
      completion_.must_scrub = completion_.must_clean || (traits_of(write.command()).erases && !decision.refusal);
      if (decision.refusal) return refuse(batch, std::move(decision));
      if (decision.is_replay()) {
        reply = retry_.replay(batch);
        return;
      }

      const bool existed = chain.state().exists();
      const Row& row = append_applied(write, chain, std::move(*decision.row));
      if (txn_.empty() && !existed && chain.state().exists()) reply.success = Success::kCreated;
      api::Receipt& receipt = answer.receipts.emplace_back(receipt_of(row, chain.state()));
      if (decision.grounds.lacks_read) receipt.warning = "NO_READ_IN_SCOPE";
      if (!pending_->request.label.empty()) labelled.emplace_back(row, std::move(decision.grounds));
      batch.note_needed(write.admission().needs);
      if (row.deletes()) delete_other_lives(batch, write, chain);
    }
    for (const auto& [row, grounds] : labelled) label_.note_write(batch, row, grounds);
    reply.answer = txn_.empty() ? to_json(std::move(answer.receipts.front())) : to_json(std::move(answer));
    retry_.keep(batch, reply);
  }

  /// Appends the row. If the value that it replaces has been read, the new one is cached for the next read.
  const Row& append_applied(const PreparedWrite& write, OpenChain& chain, Row row) {
    const std::string& earlier = chain.state().field(row.field).digest;
    if (!row.moves_version() || write.bytes() > ValueCache::kValueBytes || !services_.values.was_read(earlier))
      return write.append(chain, std::move(row));
    ValuePtr& value = completion_.values.emplace_back(earlier, nullptr).second;
    const Row& added = write.append(chain, std::move(row));
    const StoredRow& stored = chain.new_rows().back().stored;
    value = value_in(
        {.row = added, .digest = stored.digest, .payload = parse_json(*stored.payload), .bytes = stored.bytes()},
        chain.state());
    return added;
  }

  void rewind() {
    completion_.values.clear();
    for (const auto& [record, mark] : marks_) mark.first->rewind(mark.second);
  }

  bool leaves_row(size_t index) const { return index == index_ || leaves_aborted_row(writes_[index].admission()); }

  void count_denial() {
    size_t rows = 0;
    for (size_t index = 0; index < writes_.size(); ++index) rows += leaves_row(index) ? 1 : 0;
    if (!services_.denials.take(who().identity, rows)) throw too_many_denials();
  }

  /// The records for whose earlier life some write may have been meant. The others to them share its author's view.
  std::set<std::string> records_written_late(Batch& batch) {
    std::set<std::string> records;
    for (const PreparedWrite& write : writes_) {
      const Command& command = write.command();
      OpenChain& chain = chain_of(batch, write);
      if (!chain.state().damaged_seq &&
          is_for_ended_life(command, situation_of(batch, write, chain), batch.had_earlier_life(command.record)))
        records.insert(command.record);
    }
    return records;
  }

  /// Adds the refused write's row, and an ABORTED one for each other write of its transaction.
  void append_refused(Batch& batch, const Row& refused) {
    const std::set<std::string> late = records_written_late(batch);
    for (size_t index = 0; index < writes_.size(); ++index) {
      const PreparedWrite& write = writes_[index];
      OpenChain& chain = chain_of(batch, write);
      if (!leaves_row(index) || chain.state().damaged_seq) continue;
      const Situation situation = situation_of(batch, write, chain);
      const Row row =
          index == index_ ? placed(refused, situation) : aborted_row(write.command(), write.admission(), situation);
      write.append(chain, row, late.contains(row.record));
    }
    label_.note_refusal(batch, refused);
  }

  /// Refuses the write being decided, and rolls back the transaction's earlier writes.
  void refuse(Batch& batch, Decision decision) {
    if (decision.row && is_denial(decision.refusal)) count_denial();
    const Command& command = writes_[index_].command();
    const auto field_version = [&] { return batch.live(command.record).state().field(command.field).version; };
    const int64_t version_met = field_version();
    rewind();
    if (decision.row) append_refused(batch, *decision.row);
    if (version_met != field_version()) {
      blame_own_write(*decision.refusal, command.field, version_met);
    } else if (decision.refusal->code == Code::kStale && traits_of(command).writes_field &&
               Access(writes_[index_].definition(), who()).can_read(command.field)) {
      completion_.stale = {std::make_shared<RecordState>(batch.live(command.record).state()), command.field,
                           command.expected_version.value_or(0)};
    }
    completion_.reply = located(std::move(*decision.refusal));
  }

  Services& services_;
  PendingPtr pending_;
  std::vector<PreparedWrite> writes_;
  CatalogPtr catalog_;
  std::map<Citation, Row> cited_;
  /// The transaction's id; empty for a single write.
  std::string txn_;
  size_t bytes_ = 0;
  RetryKey retry_{*pending_};
  Label label_{*pending_};
  /// The records that earlier runs turned out to need.
  std::set<std::string> also_needed_;
  std::set<ChainName> archives_needed_;
  bool wants_more_ = false;

  /// The index of the write being decided.
  size_t index_ = 0;
  /// For each record that the transaction has touched: its chain, and a mark of its earlier state.
  std::map<std::string, std::pair<OpenChain*, OpenChain::Mark>> marks_;
  Completion completion_;
};

}  // namespace

std::unique_ptr<Job> make_write_job(Services& services, PendingPtr pending, AdmittedWrites admitted) {
  return std::make_unique<WriteJob>(services, std::move(pending), std::move(admitted));
}

void locate_in_transaction(Refusal& refusal, size_t index, const Command& command) {
  refusal.details.add("index", static_cast<int64_t>(index));
  refusal.locate(command.record, command.field);
}

Refusal too_many_denials() {
  return {Code::kOverloaded, "this identity has made too many writes that it has no right to make; check its roles"};
}

}  // namespace kslate
