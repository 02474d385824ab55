#include "base/threads.h"

namespace kslate {

ThreadPool::ThreadPool(size_t thread_count) {
  for (size_t i = 0; i < thread_count; ++i) threads_.emplace_back([this] { serve(); });
}

void ThreadPool::post(std::function<void()> task) {
  Lock lock(mutex_);
  if (finishing_) {
    lock.unlock();
    task();
    return;
  }
  tasks_.push_back(std::move(task));
  lock.unlock();
  wake_.notify_one();
}

void ThreadPool::finish() {
  {
    const Lock lock(mutex_);
    finishing_ = true;
  }
  wake_.notify_all();
  for (auto& thread : threads_) thread.join();
  threads_.clear();
}

void ThreadPool::serve() {
  for (;;) {
    Lock lock(mutex_);
    wake_.wait(lock, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return finishing_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

Repeater::Repeater(std::function<Duration()> step)
    : thread_([this, step = std::move(step)] {
        for (;;) {
          const Duration rest = step();
          Lock lock(mutex_);
          if (wake_.wait_for(lock, rest, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return stopping_; })) return;
        }
      }) {}

Repeater::~Repeater() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  thread_.join();
}

}  // namespace kslate
