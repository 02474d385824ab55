#include "engine/read_pool.h"

#include <algorithm>

#include "model/refusal.h"

namespace kslate {
namespace {

constexpr size_t kShortPlaces = 4;
/// A slice takes a few tens of milliseconds.
constexpr size_t kRowsPerSlice = 2048;
constexpr size_t kBytesPerRow = 4 << 10;
/// Limits on long tasks, each of which keeps a thread.
constexpr size_t kLongPerLane = 32;
constexpr size_t kLongInAll = 256;

size_t long_places() {
  static const size_t places = std::max(2U, std::thread::hardware_concurrency() / 2);
  return places;
}

}  // namespace

struct ReadPool::Running {
  ReadPool& pool;
  std::string lane;
  /// The work done since the task's turn began, in rows.
  size_t work = 0;
  bool is_long = false;
  bool has_turn = false;
  std::condition_variable turn;
};

thread_local ReadPool::Running* ReadPool::running_ = nullptr;

void ReadPool::post(const std::string& lane, std::function<void()> task) {
  if (scheduler_ != nullptr) {
    return scheduler_->post([this, lane, task = std::move(task)] {
      Running running{*this, lane};
      Running* const interrupted = std::exchange(running_, &running);
      task();
      running_ = interrupted;
    });
  }
  Lock lock(mutex_);
  if (finishing_) {
    lock.unlock();
    return task();
  }
  queued_.push(lane, std::move(task));
  start_next();
}

void ReadPool::start_next() {
  if (queued_.empty() || short_running_ == kShortPlaces) return;
  if (!finishing_ && threads_.size() < kShortPlaces + long_tasks_) threads_.emplace_back([this] { serve(); });
  wake_.notify_one();
}

void ReadPool::post_new(const std::string& lane, std::function<void()> task) {
  {
    const Lock lock(mutex_);
    if (queued_.size_of(lane) >= max_backlog_)
      throw Refusal(Code::kOverloaded, "too many calls are waiting; retry shortly");
  }
  post(lane, std::move(task));
}

void ReadPool::finish() {
  Lock lock(mutex_);
  finishing_ = true;
  std::vector<std::thread> threads = std::move(threads_);
  lock.unlock();
  wake_.notify_all();
  for (std::thread& thread : threads) thread.join();
}

void ReadPool::serve() {
  Lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return finishing_ || (!queued_.empty() && short_running_ < kShortPlaces);
    });
    if (queued_.empty()) return;
    auto [lane, work] = queued_.pop();
    Running task{*this, std::move(lane)};
    ++short_running_;
    lock.unlock();
    running_ = &task;
    std::exchange(work, {})();
    running_ = nullptr;
    lock.lock();
    if (!task.is_long) {
      --short_running_;
      continue;
    }
    --long_running_;
    --long_tasks_;
    if (--long_by_lane_[task.lane] == 0) long_by_lane_.erase(task.lane);
    grant_long_turns();
  }
}

void ReadPool::count_work(size_t rows, size_t bytes) {
  if (running_ != nullptr) running_->work += rows + bytes / kBytesPerRow;
}

void ReadPool::give_way() {
  if (running_ == nullptr) return;
  if (Scheduler* scheduler = running_->pool.scheduler_) return scheduler->give_way();
  if (running_->work >= kRowsPerSlice) running_->pool.take_long_turn(*running_);
}

void ReadPool::take_long_turn(Running& task) {
  Lock lock(mutex_);
  if (task.is_long) {
    --long_running_;
  } else {
    const bool lane_is_full = long_by_lane_.contains(task.lane) && long_by_lane_.at(task.lane) == kLongPerLane;
    if (lane_is_full || long_tasks_ == kLongInAll)
      throw Refusal(Code::kOverloaded, "too many long reads are under way; retry when some have ended");
    task.is_long = true;
    ++long_by_lane_[task.lane];
    ++long_tasks_;
    --short_running_;
    start_next();
  }
  task.work = 0;
  task.has_turn = false;
  paused_.push(task.lane, &task);
  grant_long_turns();
  task.turn.wait(lock, [&] { return task.has_turn; });
}

void ReadPool::grant_long_turns() {
  for (; long_running_ < long_places() && !paused_.empty(); ++long_running_) {
    Running& next = *paused_.pop().second;
    next.has_turn = true;
    next.turn.notify_one();
  }
}

}  // namespace kslate
