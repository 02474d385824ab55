#include "engine/write/writer.h"

#include "engine/pending.h"

namespace kslate {
namespace {

constexpr size_t kQueuedBytes = 64 << 20;
constexpr size_t kBatchJobs = 256;
constexpr size_t kBatchBytes = 4 << 20;
constexpr std::chrono::milliseconds kPatience{20};
/// How long a job waits for a record that another process has locked.
constexpr std::chrono::seconds kLockWait{8};
constexpr size_t kBlockedJobs = 1024;

}  // namespace

Writer::Writer(Store& store, Classes& classes, Metrics& metrics, Wakeups& wakeups, size_t max_queued_jobs,
               Scheduler* scheduler)
    : store_(store),
      classes_(classes),
      metrics_(metrics),
      wakeups_(wakeups),
      max_queued_jobs_(max_queued_jobs),
      scheduler_(scheduler) {
  if (scheduler != nullptr) return;
  for (size_t lane = 0; lane < store.write_lanes(); ++lane) {
    lanes_.emplace_back([this] {
      for (Jobs jobs = next_batch(); !jobs.empty(); jobs = next_batch()) commit(std::move(jobs), false);
    });
  }
  if (lanes_.size() == 1) return;
  lanes_.emplace_back([this] {
    for (Jobs jobs = next_blocked_batch(); !jobs.empty(); jobs = next_blocked_batch()) commit(std::move(jobs), true);
  });
}

void Writer::submit(std::unique_ptr<Job> job) {
  Wanted wanted;
  if (lanes_.size() > 1) job->want(wanted);
  Lock lock(mutex_);
  if (finishing_ || queue_.size() >= max_queued_jobs_ || queued_bytes_ >= kQueuedBytes) {
    const Refusal refusal = finishing_ ? Refusal(Code::kUnavailable, "the gateway is stopping; retry")
                                       : Refusal(Code::kOverloaded, "too many writes are waiting; retry shortly");
    lock.unlock();
    job->finish(&refusal);
    return;
  }
  queued_bytes_ += job->bytes();
  queue_.push_back({std::move(job), std::move(wanted.records), std::chrono::steady_clock::now()});
  const bool matters = queue_.size() == 1 || fills_batch();
  lock.unlock();
  if (matters) wake_.notify_one();
  if (scheduler_ != nullptr) scheduler_->post_commit([this] { commit_queued(); });
}

void Writer::commit_queued() {
  Lock lock(mutex_);
  if (queue_.empty()) return;
  lock.unlock();
  commit(next_batch(), false);
}

void Writer::finish() {
  {
    const Lock lock(mutex_);
    finishing_ = true;
  }
  wake_.notify_all();
  wake_blocked_.notify_all();
  for (std::thread& lane : lanes_) {
    if (lane.joinable()) lane.join();
  }
}

Writer::Jobs Writer::next_batch() {
  Lock lock(mutex_);
  Jobs jobs;
  while (true) {
    wake_.wait(lock, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return finishing_ || !queue_.empty(); });

    wake_.wait_for(lock, kPatience, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return fills_batch(); });
    jobs = take_ready_jobs();
    if (!jobs.empty() || (finishing_ && queue_.empty())) break;
    if (!queue_.empty()) wake_.wait_for(lock, kPatience);
  }
  under_way_ += jobs.size();
  return jobs;
}

Writer::Jobs Writer::take_ready_jobs() {
  Jobs jobs;
  size_t bytes = 0;
  std::unordered_set<std::string> awaited;
  const auto is_contended = [&](const std::string& record)
                                ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return contended_.contains(record); };
  const auto is_taken = [&](const std::string& record) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return busy_.contains(record) || awaited.contains(record);
  };
  const auto end = queue_.begin() + static_cast<ptrdiff_t>(std::min(queue_.size(), kBatchJobs));
  for (auto next = queue_.begin(); next != end && bytes < kBatchBytes; ++next) {
    if (!finishing_ && std::ranges::any_of(next->records, is_contended)) {
      queued_bytes_ -= next->job->bytes();
      blocked_.push_back(std::move(*next));
      wake_blocked_.notify_one();
    } else if (std::ranges::any_of(next->records, is_taken)) {
      awaited.insert(next->records.begin(), next->records.end());
    } else {
      bytes += next->job->bytes();
      jobs.push_back(std::move(*next));
    }
  }
  queue_.erase(std::remove_if(queue_.begin(), end, [](const Queued& queued) { return !queued.job; }), end);
  queued_bytes_ -= bytes;
  for (const Queued& queued : jobs) busy_.insert(queued.records.begin(), queued.records.end());
  return jobs;
}

void Writer::free_records(const Jobs& jobs) {
  const Lock lock(mutex_);
  under_way_ -= jobs.size();
  for (const Queued& queued : jobs) {
    for (const std::string& record : queued.records) busy_.erase(record);
  }
  wake_.notify_all();
}

Writer::Jobs Writer::next_blocked_batch() {
  Lock lock(mutex_);
  if (blocked_.empty()) contended_.clear();
  wake_blocked_.wait(lock, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return finishing_ || !blocked_.empty(); });
  Jobs jobs;
  for (size_t bytes = 0; !blocked_.empty() && jobs.size() < kBatchJobs && bytes < kBatchBytes; blocked_.pop_front()) {
    bytes += jobs.emplace_back(std::move(blocked_.front())).job->bytes();
  }
  return jobs;
}

void Writer::forget_contention(const Jobs& jobs) {
  for (const Queued& queued : jobs) {
    for (const std::string& record : queued.records) contended_.erase(record);
  }
}

Writer::Jobs Writer::set_aside(Jobs jobs, const std::set<std::string>& locked) {
  const Lock lock(mutex_);
  forget_contention(jobs);
  contended_.insert(locked.begin(), locked.end());
  Jobs given_up;
  auto place = queue_.begin();
  for (Queued& queued : jobs) {
    const bool is_blocked =
        std::ranges::any_of(queued.records, [&](const auto& name) { return locked.contains(name); });
    if (finishing_ || std::chrono::steady_clock::now() - queued.since > kLockWait ||
        (is_blocked && blocked_.size() >= kBlockedJobs)) {
      given_up.push_back(std::move(queued));
    } else if (is_blocked) {
      blocked_.push_back(std::move(queued));
    } else {
      queued_bytes_ += queued.job->bytes();
      place = std::next(queue_.insert(place, std::move(queued)));
    }
  }
  wake_.notify_all();
  wake_blocked_.notify_one();
  return given_up;
}

void Writer::transact(const Jobs& jobs) {
  std::vector<std::pair<std::string, Fate>> retired;
  std::vector<std::string> written;
  Wanted wanted;
  for (const Queued& queued : jobs) queued.job->want(wanted);
  store_.transact(wanted, [&](Loaded loaded) {
    if (loaded.origin.awaits_restore())
      throw Refusal(Code::kUnavailable,
                    "the store has been put back to an earlier state, and is being restored; retry");
    CatalogPtr catalog = classes_.catalog();
    if (catalog->version < loaded.catalog_version) catalog = classes_.refresh();
    Batch batch(store_, wanted, std::move(loaded), std::move(catalog));
    for (const Queued& queued : jobs) queued.job->run(batch);
    Changes changes = std::move(batch).finish();
    retired.clear();
    written.clear();
    for (const ChainChange& change : changes.chains) {
      if (change.adds_rows()) written.push_back(change.after->record);
      if (change.retires()) retired.emplace_back(class_of(change.after->record), change.fate);
    }
    return changes;
  });
  wakeups_.notify(written);
  metrics_.count_batch(jobs.size());
  for (const auto& [class_name, fate] : retired) metrics_.count_expiry(class_name, fate == Fate::kArchived);
}

void Writer::commit(Jobs jobs, bool were_blocked) {
  std::optional<Refusal> failure;
  std::optional<std::set<std::string>> locked;
  try {
    transact(jobs);
  } catch (const RecordsLocked& refusal) {
    failure = refusal;
    locked = refusal.records;
  } catch (const std::exception&) {
    failure = current_refusal();
  }
  if (!were_blocked) {
    free_records(jobs);
  } else if (!locked) {
    const Lock lock(mutex_);
    forget_contention(jobs);
  }
  if (locked) jobs = set_aside(std::move(jobs), *locked);
  for (Queued& queued : jobs) {
    if (!failure && queued.job->wants_more()) {
      submit(std::move(queued.job));
    } else {
      queued.job->finish(failure ? &*failure : nullptr);
    }
  }
}

}  // namespace kslate
