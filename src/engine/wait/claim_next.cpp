#include "engine/wait/claim_next.h"

#include "api/writes.h"
#include "engine/read/read.h"
#include "engine/read/records.h"
#include "engine/read/tasks.h"
#include "engine/wait/offers.h"
#include "engine/wait/queue_review.h"
#include "engine/wait/wait_loop.h"
#include "engine/write/labels.h"
#include "engine/write/prepared_write.h"
#include "engine/write/retry_key.h"
#include "rules/apply.h"
#include "rules/stops.h"

namespace kslate {
namespace {

/// How many candidates a search collects. The number grows when other claimers take them all.
constexpr size_t kFirstCandidates = 2;
constexpr size_t kMostCandidates = 32;
/// How often to search for what no write to the class announces: a need in another class that finishes or, while the
/// task has no index, a lease that runs out.
constexpr std::chrono::milliseconds kLookInterval{500};
/// A long scan gives way to other reads after this many records, and is followed by a rest this many times as long.
constexpr int64_t kRecordsPerSlice = 32;
constexpr int kRestFactor = 3;

/// Reads the claimed record as the caller would, and replies with that in the receipt. If the read fails, the claim
/// stands without it.
void reply_with_snapshot(Services& services, const PendingPtr& claim, Reply receipt) {
  const std::string record(receipt.answer.text("record"));
  Request request{.op = op<api::GetRecord>(),
                  .target = {std::string(class_of(record)), std::string(id_of(record))},
                  .typed = api::GetRecord(),
                  .label = claim->request.label,
                  .by_model = claim->request.by_model};
  auto deliver = [claim, receipt = std::move(receipt)](Reply read) mutable {
    if (!read.refusal) receipt.answer.add("snapshot", std::move(read.answer));
    claim->reply(std::move(receipt));
  };
  const auto read = std::make_shared<Pending>(claim->caller, std::move(request), std::move(deliver));
  services.pool.post(claim->who().identity,
                     [&services, read] { start_read<api::GetRecord, read_record>(services, read); });
}

/// One request: it searches on the pool, claims in a batch, and waits or searches again if it got nothing.
class NextClaim final : public WaitLoop {
 public:
  using WaitLoop::WaitLoop;

 private:
  /// What the next look does first.
  enum class Step { kBeginSearch, kGoOnSearching, kConclude };

  class Attempt final : public Job {
   public:
    explicit Attempt(std::shared_ptr<NextClaim> claim) : claim_(std::move(claim)) {}

    void want(Wanted& wanted) const override { claim_->want(wanted); }
    void run(Batch& batch) override {
      try {
        reply_ = claim_->claim(batch);
      } catch (const Refusal& refusal) {
        reply_ = reply_of(refusal);
      }
    }
    void finish(const Refusal* failure) override {
      claim_->after_attempt(failure != nullptr ? reply_of(*failure) : std::move(reply_));
    }

   private:
    std::shared_ptr<NextClaim> claim_;
    std::optional<Reply> reply_;
  };

  const std::string& task_name() const { return pending->request.target.field; }

  const Field& task() const { return *write_->definition().field(task_name()); }

  std::optional<Pause> look() override {
    if (step_ == Step::kBeginSearch) {
      search_start_ = std::chrono::steady_clock::now();
      place_.reset();
      slices_ = 0;
      candidates_.clear();
      step_ = Step::kGoOnSearching;
    }
    if (step_ == Step::kGoOnSearching) {
      ++slices_;
      if (!find_candidates()) return is_closing() ? report_no_work() : give_way();
    }
    step_ = Step::kBeginSearch;
    return attempt_or_pause();
  }

  std::optional<Pause> report_no_work() {
    pending->reply({.success = Success::kNoWork});
    return std::nullopt;
  }

  std::optional<Pause> attempt_or_pause() {
    const Instant now = std::chrono::steady_clock::now();
    const bool is_over = now >= deadline_ || is_closing();
    // A retry must get its receipt even if no work is left, or the first try won it during this wait.
    const bool must_recall = std::exchange(recalled_when_over_, is_over) != is_over;
    if (!candidates_.empty() || (must_recall && retry_.may_be_used(services.store))) {
      services.writer.submit(std::make_unique<Attempt>(std::static_pointer_cast<NextClaim>(shared_from_this())));
      return std::nullopt;
    }
    if (is_over) return report_no_work();
    const std::string& class_name = pending->request.target.class_name;
    if (offers_) {
      Instant until = std::min(deadline_, next_promotion_);
      if (const auto lapse = offers_->until_next_lapse()) until = std::min(until, looked_at_ + *lapse);
      if (!task().order.needs.empty()) until = std::min(until, now + kLookInterval);
      return Pause{class_name, until};
    }
    if (slices_ == 1) return Pause{class_name, std::min(deadline_, now + kLookInterval)};
    const Instant rested = now + kRestFactor * (now - search_start_);
    if (rested >= deadline_) step_ = Step::kConclude;
    return Pause{"", std::min(deadline_, rested)};
  }

  void prepare_write(const Reading& reading) {
    if (write_) {
      write_->admit_again(*reading.catalog, reading.who);
    } else {
      api::ClaimNext& asked = pending->request.as<api::ClaimNext>();
      where_ = std::move(asked.where).value_or(Json());
      reads_record_ = asked.read;
      deadline_ = start_ + std::chrono::seconds(asked.wait_seconds.value_or(0));
      asked.command.record = reading.target.record();
      asked.command.field = task_name();
      asked.command.by_model = reading.by_model;
      asked.command.traceparent = pending->request.traceparent;
      write_.emplace(*reading.catalog, reading.who, std::move(asked));
    }
    // With no record named, there is no chain for a refusal to join.
    if (write_->admission().refusal) throw Refusal(*write_->admission().refusal);
    const std::string& instance = write_->command().as<action::Claim>().instance;
    if (Check stop = check_not_stopped(*reading.catalog, reading.who.identity, instance)) throw std::move(*stop);
    catalog_version_ = reading.catalog->version;
  }

  /// Brings the queue's index up to date. `offers_` does not hear of tasks that are promoted, by this request or by any
  /// other, so it is dropped whenever some may have been.
  void promote(const Reading& reading, int64_t log_end) {
    const Promotion promotion = promote_tasks(services, reading, task());
    const bool need_may_be_done = !task().order.needs.empty() && std::exchange(last_log_end_, log_end) != log_end;
    if (promotion.moved_any || need_may_be_done || looked_at_ >= next_promotion_) offers_.reset();
    const Duration longest = std::chrono::seconds(limits::kWaitSeconds);
    next_promotion_ = looked_at_ + std::min(longest, promotion.until_next.value_or(longest));
  }

  /// Searches for records to claim. Returns false if it has found none yet and there is more to scan.
  bool find_candidates() {
    const int64_t log_end = tail_ ? tail_->end() : 0;
    const Reading reading(services, *pending);
    looked_at_ = std::chrono::steady_clock::now();
    if (reading.catalog->version != catalog_version_) {
      prepare_write(reading);
      offers_.reset();
      started_.reset();
      place_.reset();
      if (!tail_ && deadline_ > start_) {
        tail_ = services.tails.of(*reading.definition);
        return find_candidates();
      }
    }
    Search search(reading, where_);
    search.require_available(task());
    if (search.has_queue() && !place_) promote(reading, log_end);
    if (offers_ && take_offers(reading, search, log_end)) return true;

    if (!started_) started_.emplace(log_end, reading.time.now);
    place_ = search.run(place_, kRecordsPerSlice, [&](const StatePtr& state) {
      candidates_.push_back(state);
      return candidates_.size() < wanted_;
    });
    review_tasks(services, reading, task(), {search.misplaced().begin(), search.misplaced().end()});
    note_needs(reading);
    if (place_ && candidates_.empty()) return false;
    if (candidates_.empty() && tail_ && search.has_queue()) offers_ = started_;
    started_.reset();
    if (!offers_ || take_offers(reading, search, log_end)) return true;
    place_.reset();
    return false;
  }

  /// Takes the candidates from `offers_`. Returns false if a new search is needed instead.
  bool take_offers(const Reading& reading, const Search& search, int64_t log_end) {
    auto offered = offers_->look(reading, search, log_end);
    if (!offered) {
      offers_.reset();
      return false;
    }
    offered->resize(std::min(offered->size(), wanted_));
    candidates_ = std::move(*offered);
    note_needs(reading);
    return true;
  }

  void note_needs(const Reading& reading) {
    needs_.clear();
    for (const StatePtr& candidate : candidates_) {
      for (std::string& need : order_of(reading, *candidate, task()).needs) needs_.insert(std::move(need));
    }
  }

  void want(Wanted& wanted) const {
    retry_.want(wanted);
    wanted.records.insert(needs_.begin(), needs_.end());
    for (const StatePtr& candidate : candidates_) {
      wanted.records.insert(candidate->record);
      label_.want(wanted, candidate->record);
    }
  }

  /// Claims the first candidate that is still available. Returns nothing if other callers have taken them all.
  std::optional<Reply> claim(Batch& batch) {
    const Recall recalled = recall(retry_.earlier(batch), pending->request.digest, batch.now());
    if (recalled != Recall::kNew) return recalled == Recall::kReplay ? retry_.replay(batch) : reply_of(key_reused());
    // Work taken for a caller that has left would sit out a lease and cost an attempt.
    if (batch.catalog()->version != catalog_version_ || !pending->caller.is_connected()) return std::nullopt;
    for (const StatePtr& candidate : candidates_) {
      OpenChain& chain = batch.live(candidate->record);
      // A task that was claimed since the search may no longer be first, and other needs would not be locked.
      const auto has_changed = [&](const std::string& field) {
        return chain.state().field(field) != candidate->field(field);
      };
      if (!Search::agree(where_, *candidate, chain.state()) || has_changed(task_name()) ||
          has_changed(task().order.needs))
        continue;
      Decision decision =
          decide(write_->command(), write_->admission(), write_->situation(batch, chain, pending->who()));
      const auto is_refused_with = [&](Code code) { return decision.refusal && decision.refusal->code == code; };
      if (is_refused_with(Code::kHeld) || is_refused_with(Code::kBlocked)) continue;
      if (decision.refusal) return reply_of(*decision.refusal);
      const Row& row = write_->append(chain, std::move(*decision.row));
      label_.note_write(batch, row, decision.grounds);
      Reply reply{to_json(receipt_of(row, chain.state()))};
      retry_.keep(batch, reply);
      return reply;
    }
    return std::nullopt;
  }

  void after_attempt(std::optional<Reply> reply) {
    if (reply && !reply->refusal && reads_record_) return reply_with_snapshot(services, pending, std::move(*reply));
    if (reply) return pending->reply(std::move(*reply));
    if (candidates_.empty()) {
      step_ = Step::kConclude;
      return go_on();
    }
    wanted_ = std::min(wanted_ * 4, kMostCandidates);
    look_again();
  }

  RetryKey retry_{*pending};
  Label label_{*pending};
  Instant start_ = std::chrono::steady_clock::now();
  Instant deadline_;
  Json where_;
  bool reads_record_ = false;
  std::optional<PreparedWrite> write_;
  /// The version of the catalog under which `write_` was admitted.
  int64_t catalog_version_ = 0;
  /// Whether the wait was over when the idempotency key was last looked up; nothing before the first time.
  std::optional<bool> recalled_when_over_;

  Step step_ = Step::kBeginSearch;
  Instant search_start_;
  std::optional<SearchPlace> place_;
  int slices_ = 0;
  size_t wanted_ = kFirstCandidates;
  std::vector<StatePtr> candidates_;
  /// The records that the candidates need.
  std::set<std::string> needs_;

  /// Null unless the request may wait.
  std::shared_ptr<LogTail> tail_;
  /// Becomes `offers_` if the search under way finds nothing.
  std::optional<Offers> started_;
  std::optional<Offers> offers_;
  Instant looked_at_;
  Instant next_promotion_ = Instant::max();
  int64_t last_log_end_ = 0;
};

}  // namespace

void start_claim_next(Services& services, const PendingPtr& pending) {
  std::make_shared<NextClaim>(services, pending)->start();
}

}  // namespace kslate
