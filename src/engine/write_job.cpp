#include "engine/write_job.h"

#include <fmt/core.h>

#include "base/crypto.h"
#include "engine/labels.h"
#include "engine/prepared_write.h"
#include "engine/sources.h"
#include "rules/access.h"
#include "rules/apply.h"
#include "rules/inference.h"

namespace kslate {
namespace {

constexpr size_t kTransactionIdBytes = 12;

bool is_denial(const std::optional<Refusal>& refusal) {
  return refusal && (refusal->code == Code::kScopeDenied || refusal->code == Code::kWeakIdentity);
}

Refusal too_many_denials() {
  return {Code::kOverloaded, "this identity has made too many writes that it has no right to make; check its roles"};
}

/// The refusal met a version that its own transaction made. That is taken back, so nothing may point at its row.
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

/// One write, or the writes of a transaction.
class WriteJob final : public Job {
 public:
  WriteJob(const CatalogPtr& catalog, PrincipalPtr who, Call call, RateLimit& denials, WriteDone done)
      : who_(std::move(who)),
        call_(std::move(call)),
        denials_(denials),
        done_(std::move(done)),
        bytes_(call_.body.size()),
        txn_(call_.op == Op::kTransaction ? random_hex(kTransactionIdBytes) : ""),
        retry_(*who_, call_, txn_.empty() ? call_.record() : ""),
        label_(*who_, call_) {
    if (txn_.empty()) {
      requests_.push_back({{.verb = *operation_of(call_.op).verb, .record = call_.record(), .field = call_.field},
                           std::move(call_.body)});
      if (call_.op == Op::kDecline) requests_.front().target.answers = call_.request_seq();
    } else {
      requests_ = decode_transaction(std::exchange(call_.body, {}));
    }
    for (WriteRequest& request : requests_) request.target.by_model = call_.by_model;
    try {
      prepare(catalog);
    } catch (Refusal& refusal) {
      if (!txn_.empty()) locate(refusal);
      throw;
    }
    // Here already, so that a flood takes no place in the queue.
    if (is_denied() && denials_.is_used_up(who_->identity)) throw too_many_denials();
  }

  size_t bytes() const override { return bytes_; }

  bool looks_ahead() const override {
    return std::ranges::any_of(writes_, [](const PreparedWrite& write) { return !write.command().cites.empty(); });
  }

  void look_ahead(Store& store) override {
    for (const PreparedWrite& write : writes_) {
      for (const Citation& citation : write.command().cites) {
        if (!citation.store.empty() || cited_.contains(citation)) continue;
        const ClassPtr definition = catalog_->find(class_of(citation.record));
        auto row = definition && Access(*definition, *who_).admitted() ? find_cited(store, citation) : std::nullopt;
        // The first that is missing refuses the call, so one search in vain is all that a call can cost.
        if (!row) return;
        cited_.emplace(citation, std::move(*row));
      }
    }
  }

  bool wants_more() const override { return wants_more_; }

  void want(Wanted& wanted) const override {
    retry_.want(wanted);
    label_.want_reads_in_claim(wanted);
    wanted.records.insert(granted_on_.begin(), granted_on_.end());
    for (const PreparedWrite& write : writes_) {
      const Command& command = write.command();
      wanted.records.insert(command.record);
      label_.want(wanted, command.record);
      for (const Handle& handle : command.seen) {
        wanted.records.insert(handle.record);
        label_.want(wanted, handle.record);
      }
      if (command.verb == Verb::kRedact && !command.epoch.empty())
        wanted.archives.insert({command.record, command.epoch});
      for (const Citation& seen : command.basis) wanted.records.insert(seen.record);
      for (const Premise& premise : command.premises()) {
        if (premise.record.empty()) continue;
        wanted.records.insert(premise.record);
        if (call_.by_model) label_.want(wanted, premise.record);
      }
    }
  }

  void run(Batch& batch) override {
    overtaken_.reset();
    marks_.clear();
    wants_more_ = false;
    try {
      if (batch.catalog()->version != catalog_->version) prepare(batch.catalog());
      write_all(batch);
    } catch (const NotLocked&) {
      rewind();
      wants_more_ = true;
    } catch (Refusal& refusal) {
      rewind();
      reply_ = reply_of(locate(refusal));
    }
  }

  void finish(const Refusal* failure) override {
    if (failure == nullptr) return done_(std::move(reply_), std::move(overtaken_));
    done_(reply_of(Refusal(*failure).locate(txn_.empty() ? call_.record() : "", call_.field)), std::nullopt);
  }

 private:
  bool is_denied() const {
    return std::ranges::any_of(writes_, [](const PreparedWrite& write) { return is_denial(write.admitted().refusal); });
  }

  /// Of the writes beyond the caller's scope, only the refused one leaves a row.
  size_t rows_of_a_denial() const {
    const auto is_beyond_scope = [&](const PreparedWrite& write) {
      const auto& refusal = write.admitted().refusal;
      return &write != &writes_[index_] && refusal && refusal->code == Code::kScopeDenied;
    };
    return writes_.size() - std::ranges::count_if(writes_, is_beyond_scope);
  }

  Refusal& locate(Refusal& refusal) const {
    if (!txn_.empty()) refusal.details.add("index", static_cast<int64_t>(index_));
    return refusal.locate(requests_[index_].target.record, requests_[index_].target.field);
  }

  void prepare(const CatalogPtr& catalog) {
    std::vector<PreparedWrite> writes;
    for (index_ = 0; index_ < requests_.size(); ++index_) writes.emplace_back(*catalog, *who_, requests_[index_]);
    writes_ = std::move(writes);
    catalog_ = catalog;
  }

  static OpenChain& chain_of(Batch& batch, const Command& command) {
    OpenChain& live = batch.live(command.record);
    OpenChain* archive = command.verb == Verb::kRedact ? batch.archive({command.record, command.epoch}) : nullptr;
    return archive != nullptr ? *archive : live;
  }

  Situation situation_of(Batch& batch, const PreparedWrite& write, OpenChain& chain) {
    Situation situation = write.situation(batch, chain, *who_);
    situation.scope = label_.scope_of(batch, write.command().record);
    situation.cited = [this](const Citation& citation) {
      return cited_.contains(citation) ? &cited_.at(citation) : nullptr;
    };
    if (txn_.empty()) return situation;
    situation.txn = txn_;
    situation.premised = [this, as_it_stands =
                                    std::move(situation.premised)](const std::string& record) -> const RecordState& {
      const auto written = marks_.find(record);
      return written == marks_.end() ? as_it_stands(record) : written->second.second.state;
    };
    return situation;
  }

  void require_grant_locked(const Batch& batch, const OpenChain& chain, const Command& spend) {
    const FieldState& grant = chain.state().field(spend.field);
    if (grant.authority != authority_states::kGranted) return;
    const Row row = chain.row_at(grant.seq).row;
    for (const Premise& premise : row.based_on) {
      if (!premise.record.empty()) granted_on_.insert(premise.record);
    }
    for (const Citation& seen : row.basis) granted_on_.insert(seen.record);
    if (!std::ranges::all_of(granted_on_, [&](const std::string& record) { return batch.has_locked(record); }))
      throw NotLocked();
  }

  void write_all(Batch& batch) {
    // Step 9 comes after the earlier steps of every write.
    const bool admitted =
        std::ranges::none_of(writes_, [](const PreparedWrite& write) { return write.admitted().refusal.has_value(); });
    Json::Array receipts;
    std::vector<std::pair<Row, Grounds>> labelled;
    bool created = false;
    for (index_ = 0; index_ < writes_.size(); ++index_) {
      const PreparedWrite& write = writes_[index_];
      OpenChain& chain = chain_of(batch, write.command());
      if (!txn_.empty()) marks_.try_emplace(write.command().record, &chain, chain.mark());
      Situation situation = situation_of(batch, write, chain);
      if (write.command().verb == Verb::kSpend && !write.admitted().refusal)
        require_grant_locked(batch, chain, write.command());
      if (admitted && index_ == 0) situation.earlier = retry_.earlier(batch);
      situation.request_digest = retry_.request_digest();
      Decision decision = decide(write.admitted(), situation);
      if (decision.is_replay()) {
        reply_ = retry_.replay(batch);
        return;
      }
      if (decision.refusal) return refuse(batch, std::move(decision));

      created = !chain.state().exists() && write.command().writes_field();
      const Row& row = write.append(chain, std::move(*decision.row));
      receipts.push_back(receipt_of(row, chain.state()));
      if (decision.grounds.lacks_read) receipts.back().add("warning", "NO_READ_IN_SCOPE");
      if (!call_.scope.empty()) labelled.emplace_back(row, std::move(decision.grounds));
    }
    for (size_t index = 0; index < labelled.size(); ++index)
      label_.note_write(batch, writes_[index].command(), labelled[index].first, labelled[index].second);
    reply_ = txn_.empty() ? Reply{call_.op == Op::kRequest ? 202
                                  : created                ? 201
                                                           : 200,
                                  std::move(receipts.front())}
                          : Reply{200, Json::object({{"receipts", std::move(receipts)}, {"txn", txn_}})};
    retry_.remember(batch, reply_);
  }

  void rewind() {
    for (const auto& [record, mark] : marks_) mark.first->rewind(mark.second);
  }

  /// Takes back the writes before the refused one. If the refusal is a row, the other writes become rows too.
  void refuse(Batch& batch, Decision decision) {
    if (decision.row && is_denial(decision.refusal) && !denials_.take(who_->identity, rows_of_a_denial())) {
      throw too_many_denials();
    }
    const Command& command = writes_[index_].command();
    const auto field_version = [&] { return batch.live(command.record).state().field(command.field).version; };
    const int64_t version_met = field_version();
    rewind();
    for (size_t index = 0; decision.row && index < writes_.size(); ++index) {
      const PreparedWrite& write = writes_[index];
      OpenChain& chain = chain_of(batch, write.command());
      if (chain.state().damaged_seq) continue;
      const Situation situation = situation_of(batch, write, chain);
      auto row = index == index_ ? placed(*decision.row, situation) : aborted_row(write.admitted(), situation);
      if (row) write.append(chain, std::move(*row));
    }
    if (decision.row) label_.note_refusal(batch, *decision.row);
    if (version_met != field_version()) {
      blame_own_write(*decision.refusal, command.field, version_met);
    } else if (decision.refusal->code == Code::kStale && command.writes_field() &&
               Access(writes_[index_].definition(), *who_).can_read(command.field)) {
      overtaken_ = {std::make_shared<RecordState>(batch.live(command.record).state()), command.field,
                    command.expected_version.value_or(0)};
    }
    reply_ = reply_of(locate(*decision.refusal));
  }

  PrincipalPtr who_;
  Call call_;
  RateLimit& denials_;
  WriteDone done_;
  size_t bytes_;
  /// Empty for a single write.
  std::string txn_;
  RetryKey retry_;
  Label label_;
  std::vector<WriteRequest> requests_;

  std::vector<PreparedWrite> writes_;
  CatalogPtr catalog_;
  std::map<Citation, Row> cited_;
  /// The other records on which the grants that it spends rest.
  std::set<std::string> granted_on_;
  bool wants_more_ = false;

  /// The write in hand.
  size_t index_ = 0;
  /// Each record that the transaction has come to, as it stood before.
  std::map<std::string, std::pair<OpenChain*, OpenChain::Mark>> marks_;
  Reply reply_;
  std::optional<Overtaken> overtaken_;
};

}  // namespace

std::unique_ptr<Job> make_write_job(const CatalogPtr& catalog, PrincipalPtr who, Call call, RateLimit& denials,
                                    WriteDone done) {
  return std::make_unique<WriteJob>(catalog, std::move(who), std::move(call), denials, std::move(done));
}

}  // namespace kslate
