#pragma once

#include <functional>
#include <map>
#include <random>

#include "base/time.h"
#include "engine/scheduler.h"

namespace kslate::simulator {

using namespace std::chrono_literals;

/// The time, the chance and the order of events of one run, all of which follow from its seed. A process has only one,
/// and only one thread.
class World final : public Scheduler {
 public:
  using Task = std::function<void()>;

  explicit World(uint64_t seed);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() = default;

  /// The true time since the run began.
  Duration now() const { return now_; }
  /// The clocks of the gateway's machine.
  static Clock clock();
  void step_wall_clock(Duration step) { wall_at_start_ += step; }
  /// Sets the uptime back, by which a store can tell that the machine has started anew.
  void reboot() { uptime_at_start_ -= 24h; }

  std::mt19937& random() { return random_; }
  int64_t between(int64_t least, int64_t most) { return std::uniform_int_distribution(least, most)(random_); }
  Duration up_to(Duration most) { return Duration(between(0, most.count())); }
  bool chance(double share) { return std::bernoulli_distribution(share)(random_); }
  const auto& one_of(const auto& items) { return *std::next(items.begin(), between(0, std::ssize(items) - 1)); }

  void after(Duration delay, Task task) { events_.emplace(now_ + delay, std::move(task)); }
  /// Runs the next event, and then `after_each_event`.
  void step();
  Task after_each_event;
  bool is_committing() const { return is_committing_; }
  bool has_engine_tasks() const { return engine_tasks_ > 0; }

  void post(Task task) override;
  void post_commit(Task task) override;
  void give_way() override;
  void run_until(const std::function<bool()>& is_done) override;

 private:
  std::mt19937 random_;
  Duration now_{};
  Timestamp wall_at_start_ = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
  Duration uptime_at_start_ = 100'000 * 24h;
  /// Events of one moment keep their order.
  std::multimap<Duration, Task> events_;
  int engine_tasks_ = 0;
  /// How many events are under way, each within the one before.
  int depth_ = 0;
  bool is_committing_ = false;
};

World& world();

}  // namespace kslate::simulator
