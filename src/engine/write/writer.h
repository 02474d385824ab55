#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <thread>
#include <unordered_set>

#include "base/mutex.h"
#include "engine/catalog/classes.h"
#include "engine/metrics.h"
#include "engine/wait/wakeups.h"
#include "engine/write/batch.h"
#include "model/refusal.h"

namespace kslate {

/// Thrown within a job that has come upon a record that its batch has not locked.
struct NotLocked : std::exception {};

/// Work that needs a store transaction.
class Job {
 public:
  virtual ~Job() = default;
  /// The job's size, which counts against the limits of the queue and of a batch.
  virtual size_t bytes() const { return 0; }

  virtual void want(Wanted& wanted) const = 0;
  /// Does the job's work. It runs again if the store retries, and must then start afresh.
  virtual void run(Batch& batch) = 0;
  /// True if the run changed nothing, since it found that it needs more records. The job then joins a later batch.
  virtual bool wants_more() const { return false; }
  /// Called once, and must not block or throw. `failure` is null if the batch is on disk.
  virtual void finish(const Refusal* failure) = 0;
};

/// Runs jobs with group commit: the jobs that queued up during one transaction share the next. Concurrent transactions
/// never have a record in common, so that a process does not wait for its own locks. Jobs on records that another
/// process keeps locked are set aside, and retried in transactions of their own.
class Writer {
 public:
  Writer(Store& store, Classes& classes, Metrics& metrics, Wakeups& wakeups, size_t max_queued_jobs,
         Scheduler* scheduler);
  ~Writer() { finish(); }

  /// Queues a job. If the queue is full, the job is finished at once with OVERLOADED.
  void submit(std::unique_ptr<Job> job);
  /// Runs what is queued, and turns later jobs away.
  void finish();
  /// Null if the writer has threads of its own.
  Scheduler* scheduler() const { return scheduler_; }

 private:
  struct Queued {
    std::unique_ptr<Job> job;
    /// The records that the job locks. Left empty if there is only one lane.
    std::set<std::string> records;
    Instant since;
  };
  using Jobs = std::vector<Queued>;

  /// Waits for the next batch's jobs. Returns none once the writer is finishing and the queue is empty.
  Jobs next_batch();
  /// Whether enough jobs are queued to start a transaction beside those under way. Each transaction has a fixed cost.
  bool fills_batch() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return queue_.size() * 3 >= under_way_ * 2; }
  /// Takes the queued jobs whose records are free. A job that must wait holds back later jobs that share a record with
  /// it.
  Jobs take_ready_jobs() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  /// Like `next_batch`, for the jobs that were set aside.
  Jobs next_blocked_batch();
  void free_records(const Jobs& jobs);
  void forget_contention(const Jobs& jobs) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  /// Queues the jobs again. Returns those that cannot wait any longer.
  Jobs set_aside(Jobs jobs, const std::set<std::string>& locked);
  void transact(const Jobs& jobs);
  void commit(Jobs jobs, bool were_blocked);
  /// Commits the next batch, if any jobs are queued.
  void commit_queued();

  Store& store_;
  Classes& classes_;
  Metrics& metrics_;
  Wakeups& wakeups_;
  size_t max_queued_jobs_;
  Scheduler* scheduler_;

  Mutex mutex_;
  std::condition_variable wake_;
  std::deque<Queued> queue_ ABSL_GUARDED_BY(mutex_);
  /// The records of the transactions under way.
  std::unordered_set<std::string> busy_ ABSL_GUARDED_BY(mutex_);
  std::condition_variable wake_blocked_;
  std::deque<Queued> blocked_ ABSL_GUARDED_BY(mutex_);
  /// The records that another process had locked when they were last tried.
  std::unordered_set<std::string> contended_ ABSL_GUARDED_BY(mutex_);
  size_t under_way_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t queued_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool finishing_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> lanes_;
};

}  // namespace kslate
