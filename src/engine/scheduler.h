#pragma once

#include <functional>

namespace kslate {

/// Takes the place of an engine's threads, so that the simulator can run all its work on one thread and in an order of
/// its own choice. Whoever gives an engine one must also call `Wakeups::tick`, and must run all posted work before it
/// destroys the engine.
class Scheduler {
 public:
  /// Queues a task of the read pool.
  virtual void post(std::function<void()> task) = 0;
  /// Queues a transaction of the writer. No other work may run within it.
  virtual void post_commit(std::function<void()> task) = 0;
  /// May run other work before it returns.
  virtual void give_way() = 0;
  /// Runs other work until `is_done`.
  virtual void run_until(const std::function<bool()>& is_done) = 0;

 protected:
  ~Scheduler() = default;
};

}  // namespace kslate
