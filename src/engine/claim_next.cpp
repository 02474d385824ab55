#include "engine/failure.h"
#include "engine/labels.h"
#include "engine/offers.h"
#include "engine/prepared_write.h"
#include "engine/search.h"
#include "engine/waiting.h"
#include "rules/apply.h"
#include "rules/members.h"

namespace kslate {
namespace {

/// A claimer that loses all its candidates to others brings more next time.
constexpr size_t kFirstCandidates = 2;
constexpr size_t kMostCandidates = 32;
/// A lease runs out with no write to announce it, and until the task has its index only a search can tell.
constexpr std::chrono::milliseconds kLookInterval{500};
/// A long scan gives way to other reads after this many records, and is followed by a rest this many times as long.
constexpr int64_t kRecordsPerSlice = 32;
constexpr int kRestFactor = 3;

/// One call: it searches on the pool, claims in a batch, and waits or searches again if it got nothing.
class NextClaim : public std::enable_shared_from_this<NextClaim> {
 public:
  NextClaim(Engine& engine, PrincipalPtr who, Call call, Engine::Done done)
      : engine_(engine),
        who_(std::move(who)),
        call_(std::move(call)),
        done_(std::move(done)),
        retry_(*who_, call_, ""),
        label_(*who_, call_) {}

  void search() {
    ticket_ = engine_.wakeups().ticket();
    search_start_ = std::chrono::steady_clock::now();
    place_ = Search::kStart;
    slices_ = 0;
    candidates_.clear();
    search_slice();
  }

 private:
  class Attempt final : public Job {
   public:
    explicit Attempt(std::shared_ptr<NextClaim> claim) : claim_(std::move(claim)) {}

    void want(Wanted& wanted) const override {
      claim_->retry_.want(wanted);
      for (const StatePtr& candidate : claim_->candidates_) {
        wanted.records.insert(candidate->record);
        claim_->label_.want(wanted, candidate->record);
      }
    }
    void run(Batch& batch) override {
      try {
        reply_ = claim_->claim(batch);
      } catch (const Refusal& refusal) {
        reply_ = reply_of(refusal);
      }
    }
    void finish(const Refusal* failure) override {
      if (failure != nullptr || reply_)
        return claim_->done_(failure != nullptr ? reply_of(*failure) : std::move(*reply_));
      if (claim_->candidates_.empty())
        return claim_->engine_.post(*claim_->who_, [claim = claim_] { claim->attempt_or_wait(); });
      claim_->wanted_ = std::min(claim_->wanted_ * 4, kMostCandidates);
      claim_->engine_.post(*claim_->who_, [claim = claim_] { claim->search_again(); });
    }

   private:
    std::shared_ptr<NextClaim> claim_;
    std::optional<Reply> reply_;
  };

  void search_slice() {
    try {
      ++slices_;
      if (find_candidates()) return attempt_or_wait();
    } catch (const std::exception&) {
      return done_(reply_of(current_refusal().locate("", is_name(call_.field) ? call_.field : "")));
    }
    if (engine_.wakeups().closed()) return done_({204});
    engine_.after_wait(*who_, call_, [self = shared_from_this()] { self->search_slice(); }, done_);
  }

  void attempt_or_wait() {
    const Instant now = std::chrono::steady_clock::now();
    const bool is_over = now >= deadline_ || engine_.wakeups().closed();
    // A retry must get its receipt even if no work is left, or the first try won it during this wait.
    const bool must_recall = !call_.idempotency_key.empty() && std::exchange(recalled_when_over_, is_over) != is_over;
    if (!candidates_.empty() || must_recall)
      return engine_.writer().submit(std::make_unique<Attempt>(shared_from_this()));
    if (is_over) return done_({204});
    if (offers_) {
      const auto lapse = offers_->until_next_lapse();
      return engine_.wakeups().wait(call_.class_name, ticket_,
                                    lapse ? std::min(deadline_, looked_at_ + *lapse) : deadline_,
                                    [self = shared_from_this()] { self->search_again(); });
    }
    const bool rests = slices_ > 1;
    const Instant next_look = now + (rests ? kRestFactor * (now - search_start_) : kLookInterval);
    if (rests && next_look >= deadline_) {
      return engine_.wakeups().wait("", engine_.wakeups().ticket(), deadline_,
                                    [self = shared_from_this()] { self->attempt_or_wait(); });
    }
    engine_.wakeups().wait(rests ? "" : call_.class_name, ticket_, std::min(deadline_, next_look),
                           [self = shared_from_this()] { self->search_again(); });
  }

  void prepare(const Catalog& catalog) {
    Json body = parse_body(call_.body);
    Members members(body, "the body");
    where_ = members.take("where").value_or(Json());
    deadline_ = start_ + checked_wait(members.integer("wait_seconds"));
    write_.emplace(catalog, *who_,
                   WriteRequest{{.verb = Verb::kClaim,
                                 .record = call_.record(),
                                 .field = call_.field,
                                 .takes_next = true,
                                 .by_model = call_.by_model},
                                compact(std::move(members).rest())});
    // With no record named, there is no chain for a refusal to join.
    if (write_->admitted().refusal) throw Refusal(*write_->admitted().refusal);
    catalog_version_ = catalog.version;
  }

  /// False if there is more to scan, and nothing has been found.
  bool find_candidates() {
    const CatalogPtr catalog = engine_.classes().catalog();
    const int64_t log_end = tail_ ? tail_->end() : 0;
    const Reading reading(engine_.store(), catalog, *who_, call_);
    looked_at_ = std::chrono::steady_clock::now();
    if (catalog->version != catalog_version_) {
      prepare(*catalog);
      offers_.reset();
      started_.reset();
      place_ = Search::kStart;
      if (!tail_ && deadline_ > start_) {
        tail_ = engine_.tails().of(*reading.definition);
        return find_candidates();
      }
    }
    Search search(reading, where_);
    search.require_available(*reading.definition->field(call_.field));
    if (offers_ && take_offers(reading, search, log_end)) return true;

    if (!started_) started_.emplace(log_end, reading.time.now);
    search.place() = place_;
    const std::string more = search.run(kRecordsPerSlice, [&](const StatePtr& state) {
      candidates_.push_back(state);
      return candidates_.size() < wanted_;
    });
    place_ = search.place();
    if (!more.empty() && candidates_.empty()) return false;
    if (candidates_.empty() && tail_ && search.has_queue()) offers_ = started_;
    started_.reset();
    if (!offers_ || take_offers(reading, search, log_end)) return true;
    place_ = Search::kStart;
    return false;
  }

  /// False if a search must take their place.
  bool take_offers(const Reading& reading, const Search& search, int64_t log_end) {
    auto offered = offers_->look(reading, search, log_end);
    if (!offered) {
      offers_.reset();
      return false;
    }
    offered->resize(std::min(offered->size(), wanted_));
    candidates_ = std::move(*offered);
    return true;
  }

  /// Nothing if every candidate has gone to others.
  std::optional<Reply> claim(Batch& batch) {
    const Recall recalled = recall(retry_.earlier(batch), retry_.request_digest(), batch.now());
    if (recalled != Recall::kNew) return recalled == Recall::kReplay ? retry_.replay(batch) : reply_of(key_reused());
    if (batch.catalog()->version != catalog_version_ || !call_.caller_remains()) return std::nullopt;
    for (const StatePtr& candidate : candidates_) {
      OpenChain& chain = batch.live(candidate->record);
      const FieldState& task = chain.state().field(call_.field);
      // One that has been tried since the search may no longer have the fewest attempts.
      if (!Search::agree(where_, *candidate, chain.state()) || task != candidate->field(call_.field)) continue;
      Decision decision = decide(write_->admitted(), write_->situation(batch, chain, *who_));
      if (decision.refusal && decision.refusal->code == Code::kHeld) continue;
      if (decision.refusal) return reply_of(*decision.refusal);
      const Row& row = write_->append(chain, std::move(*decision.row));
      label_.note_write(batch, write_->command(), row, decision.grounds);
      Reply reply{200, receipt_of(row, chain.state())};
      retry_.remember(batch, reply);
      return reply;
    }
    return std::nullopt;
  }

  /// Work taken for a caller that has left would sit out a lease and cost an attempt.
  void search_again() {
    engine_.after_wait(*who_, call_, [self = shared_from_this()] { self->search(); }, done_);
  }

  Engine& engine_;
  PrincipalPtr who_;
  Call call_;
  Engine::Done done_;
  RetryKey retry_;
  Label label_;
  Instant start_ = std::chrono::steady_clock::now();
  /// Whether the wait was over when the idempotency key was last looked up; nothing before the first time.
  std::optional<bool> recalled_when_over_;
  size_t wanted_ = kFirstCandidates;

  uint64_t ticket_ = 0;
  Instant search_start_;
  IndexPlace place_;
  int slices_ = 0;
  /// Null unless the call may wait.
  std::shared_ptr<LogTail> tail_;
  /// What will follow on from the search under way, should that find nothing.
  std::optional<Offers> started_;
  std::optional<Offers> offers_;
  Instant looked_at_;
  Instant deadline_;
  Json where_;
  std::optional<PreparedWrite> write_;
  int64_t catalog_version_ = 0;
  std::vector<StatePtr> candidates_;
};

}  // namespace

void claim_next(Engine& engine, PrincipalPtr who, Call call, Engine::Done done) {
  std::make_shared<NextClaim>(engine, std::move(who), std::move(call), std::move(done))->search();
}

}  // namespace kslate
