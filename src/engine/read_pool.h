#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "engine/scheduler.h"

namespace kslate {

/// Named queues that are served round-robin. A queue exists only while it holds items.
template <class Item>
class Turns {
 public:
  void push(const std::string& name, Item item) {
    const auto [queue, is_new] = queues_.try_emplace(name);
    if (is_new) order_.push_back(queue);
    queue->second.push_back(std::move(item));
  }

  std::pair<std::string, Item> pop() {
    const auto queue = order_.front();
    order_.pop_front();
    std::pair<std::string, Item> next(queue->first, std::move(queue->second.front()));
    queue->second.pop_front();
    if (queue->second.empty()) {
      queues_.erase(queue);
    } else {
      order_.push_back(queue);
    }
    return next;
  }

  bool empty() const { return order_.empty(); }
  size_t size_of(const std::string& name) const { return queues_.contains(name) ? queues_.at(name).size() : 0; }

 private:
  using Queues = std::map<std::string, std::deque<Item>>;

  Queues queues_;
  std::deque<typename Queues::iterator> order_;
};

/// Runs the tasks that block on the store, fairly. Each task belongs to a lane, usually its caller's identity, and
/// lanes take turns. A task that turns out to be long frees its slot for the next task, and continues in slices, taking
/// turns with the other long ones. Tasks must not throw. Any thread may call it.
class ReadPool {
 public:
  explicit ReadPool(size_t max_backlog, Scheduler* scheduler = nullptr)
      : max_backlog_(max_backlog), scheduler_(scheduler) {}
  ~ReadPool() { finish(); }

  bool has_threads() const { return scheduler_ == nullptr; }

  /// Queues a new request's task. Throws OVERLOADED if `max_backlog` of the lane's tasks have yet to start.
  void post_new(const std::string& lane, std::function<void()> task);
  /// Queues a later step of an accepted request, whatever the backlog.
  void post(const std::string& lane, std::function<void()> task);
  /// Runs what is queued and joins the threads. A task posted afterwards runs on its poster's thread.
  void finish();

  // Counts work against the calling task's slice. Outside the pool's threads, this and `give_way` do nothing.
  static void count_work(size_t rows, size_t bytes = 0);
  /// Waits for another turn if the task has used up its slice, so no lock may be held. Throws OVERLOADED if the lane
  /// has too many long tasks.
  static void give_way();

 private:
  struct Running;

  void serve();
  void take_long_turn(Running& task);
  void start_next() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void grant_long_turns() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  static thread_local Running* running_;

  const size_t max_backlog_;
  Scheduler* const scheduler_;
  Mutex mutex_;
  std::condition_variable wake_;
  Turns<std::function<void()>> queued_ ABSL_GUARDED_BY(mutex_);
  Turns<Running*> paused_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, size_t> long_by_lane_ ABSL_GUARDED_BY(mutex_);
  size_t long_tasks_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t short_running_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t long_running_ ABSL_GUARDED_BY(mutex_) = 0;
  bool finishing_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kslate
