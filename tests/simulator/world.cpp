#include "world.h"

#include <sqlite3.h>

#include <algorithm>

namespace kslate::simulator {
namespace {

constexpr int kMostDepth = 4;

World* current = nullptr;

void fill(auto* bytes, int count) {
  std::generate_n(bytes, count, [] { return world().random()(); });
}

}  // namespace

World& world() { return *current; }

World::World(uint64_t seed) : random_(seed) {
  current = this;
  sqlite3_vfs_find(nullptr)->xRandomness = [](sqlite3_vfs*, int count, char* bytes) {
    fill(bytes, count);
    return count;
  };
}

Clock World::clock() {
  return {[] { return current->wall_at_start_ + current->now_; },
          [] { return current->uptime_at_start_ + current->now_; }};
}

void World::step() {
  auto event = events_.extract(events_.begin());
  now_ = event.key();
  ++depth_;
  event.mapped()();
  --depth_;
  after_each_event();
}

void World::post(Task task) {
  ++engine_tasks_;
  // Now and then a thread is held up for long.
  after(up_to(chance(0.03) ? 200ms : 2ms), [this, task = std::move(task)] {
    task();
    --engine_tasks_;
  });
}

void World::post_commit(Task task) {
  post([this, task = std::move(task)] {
    is_committing_ = true;
    task();
    is_committing_ = false;
  });
}

void World::give_way() {
  if (is_committing_ || depth_ >= kMostDepth || !chance(0.3)) return;
  for (int64_t events = between(1, 8); events > 0 && !events_.empty(); --events) step();
}

void World::run_until(const std::function<bool()>& is_done) {
  while (!is_done()) step();
}

// The linker sends the product's calls here; see CMakeLists.txt.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

int __wrap_RAND_bytes(unsigned char* bytes, int count) {
  fill(bytes, count);
  return 1;
}

int64_t __wrap__ZNSt6chrono3_V212steady_clock3nowEv() { return std::chrono::nanoseconds(world().now() + 1h).count(); }

int64_t __wrap__ZNSt6chrono3_V212system_clock3nowEv() {
  return std::chrono::nanoseconds(World::clock().wall().time_since_epoch()).count();
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace kslate::simulator
