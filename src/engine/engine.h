#pragma once

#include <functional>
#include <memory>

#include "api/call.h"
#include "base/threads.h"
#include "engine/byte_budget.h"
#include "engine/log_tail.h"
#include "engine/read_pool.h"
#include "engine/value_cache.h"
#include "engine/write_job.h"

namespace kslate {

/// Carries out calls against one store, for any transport. Any thread may call it.
class Engine {
 public:
  using Done = std::function<void(Reply)>;
  static constexpr size_t kDefaultQueue = 4096;

  /// `max_queue` bounds the waiting writes, and each identity's waiting reads.
  explicit Engine(std::unique_ptr<Store> store, size_t max_queue = kDefaultQueue, Rates rates = {});
  /// Answers every call that it has accepted.
  ~Engine();

  /// Does not wait for the store. `done` is called once, on any thread and perhaps at once, and must not block or
  /// throw.
  void submit(PrincipalPtr who, Call call, Done done);
  /// Waits for the answer.
  Reply run(PrincipalPtr who, Call call);
  /// Answers a read without waiting for a change. It blocks on the store.
  void read(const PrincipalPtr& who, const Call& call, Done done);
  /// For a call that has waited: runs `go_on` on the pool if its caller is still there and still who it was, and else
  /// `end`.
  void after_wait(const Principal& who, const Call& call, std::function<void()> go_on, Done end);
  /// Runs the next step, which may block on the store, of a call that has been accepted.
  void post(const Principal& who, std::function<void()> task);

  Store& store() { return *store_; }
  Classes& classes() { return classes_; }
  Writer& writer() { return writer_; }
  Wakeups& wakeups() { return wakeups_; }
  Metrics& metrics() { return metrics_; }
  LogTails& tails() { return tails_; }
  ByteBudget& bytes() { return bytes_; }

 private:
  void write(const PrincipalPtr& who, Call call, const Done& done);
  void look_ahead(const std::string& identity, std::unique_ptr<Job> job);
  /// What is left to do for a write that is on disk.
  void complete(Reply& reply, const std::optional<Overtaken>& overtaken, bool erases);
  void start(PrincipalPtr who, Call call, Done done);
  /// Adds to `shown` the versions that a scoped read showed, even if it is then refused.
  Reply answer(const PrincipalPtr& who, const Call& call, Shown& shown);
  /// For the calls whose answer is one document.
  Json document(const Principal& who, const Call& call, Shown& shown);

  std::unique_ptr<Store> store_;
  size_t max_queue_;
  RateLimit calls_;
  RateLimit denials_;
  RateLimit labelled_reads_;
  ByteBudget bytes_;
  Metrics metrics_;
  Classes classes_;
  ValueCache values_;
  ReadPool readers_;
  Wakeups wakeups_;
  LogTails tails_;
  Writer writer_;
};

}  // namespace kslate
