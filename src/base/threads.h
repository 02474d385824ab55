#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/time.h"

namespace kslate {

/// Runs tasks that may block. Tasks must not throw. Those queued at destruction still run.
class ThreadPool {
 public:
  explicit ThreadPool(size_t thread_count);
  ~ThreadPool() { finish(); }

  void post(std::function<void()> task);

  /// Runs what is queued and joins the threads. A task posted afterwards runs on its poster's thread.
  void finish();

 private:
  void serve();

  Mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  bool finishing_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_;
};

/// Repeats a step on its own thread until destroyed. The step returns how long to rest, and must not throw.
class Repeater {
 public:
  explicit Repeater(std::function<Duration()> step);
  ~Repeater();

 private:
  Mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace kslate
