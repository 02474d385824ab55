#include "engine/wait/wakeups.h"

#include "model/names.h"

namespace kslate {
namespace {

/// How late a deadline can be met, and how long other gateways' writes can go unnoticed.
constexpr std::chrono::milliseconds kTick{25};
/// Waking thousands at once would keep the network threads from all other callers. Woken later, each gets more rows at
/// a time, so the work stays bounded however fast the writes come.
constexpr size_t kWokenAtOnce = 256;
/// The pool lane for wake-ups, which no identity shares. A woken call soon moves on to its caller's lane.
constexpr const char* kLane = "";

}  // namespace

Wakeups::Wakeups(LogStore& store, ReadPool& pool) : store_(store), pool_(pool) {
  if (pool.has_threads()) ticker_.emplace([this] { return tick(); });
}

uint64_t Wakeups::ticket() const {
  const Lock lock(mutex_);
  return changes_;
}

uint64_t& Wakeups::last_change(std::string_view topic) {
  return last_changes_.at(std::hash<std::string_view>()(topic) % last_changes_.size());
}

void Wakeups::wait(const std::string& topic, uint64_t ticket, Instant deadline, std::function<void()> wake) {
  Lock lock(mutex_);
  if (!closed_ && last_change(topic) <= ticket) {
    waiters_.emplace(topic, Waiter{deadline, std::move(wake)});
    return;
  }
  lock.unlock();
  pool_.post(kLane, std::move(wake));
}

void Wakeups::wake_topic(std::string_view topic) {
  last_change(topic) = changes_;
  if (waiters_.empty()) return;
  const auto [first, end] = waiters_.equal_range(std::string(topic));
  size_t woken = 0;
  for (auto waiter = first; waiter != end; ++waiter) {
    if (++woken > kWokenAtOnce) {
      not_yet_woken_.push_back(std::move(waiter->second.wake));
    } else {
      pool_.post(kLane, std::move(waiter->second.wake));
    }
  }
  waiters_.erase(first, end);
}

void Wakeups::wake_more(size_t count) {
  for (; count > 0 && !not_yet_woken_.empty(); --count, not_yet_woken_.pop_front())
    pool_.post(kLane, std::move(not_yet_woken_.front()));
}

void Wakeups::wake_due(Instant now) {
  std::erase_if(waiters_, [&](const auto& waiting) {
    const Waiter& waiter = waiting.second;
    if (waiter.deadline <= now) pool_.post(kLane, waiter.wake);
    return waiter.deadline <= now;
  });
}

void Wakeups::notify(const std::vector<std::string>& records) {
  if (records.empty()) return;
  const Lock lock(mutex_);
  ++changes_;
  for (const std::string& record : records) {
    wake_topic(record);
    wake_topic(class_of(record));
  }
}

void Wakeups::notify_all() {
  const Lock lock(mutex_);
  last_changes_.fill(++changes_);
  wake_due(Instant::max());
}

void Wakeups::close() {
  const Lock lock(mutex_);
  closed_ = true;
  wake_more(not_yet_woken_.size());
  wake_due(Instant::max());
}

bool Wakeups::closed() const {
  const Lock lock(mutex_);
  return closed_;
}

Duration Wakeups::tick() {
  {
    const Lock lock(mutex_);
    wake_more(kWokenAtOnce);
    if (waiters_.empty()) return kTick;
    wake_due(std::chrono::steady_clock::now());
  }
  try {
    if (const auto records = store_.changed_elsewhere()) {
      notify(*records);
    } else {
      notify_all();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the store logs it, and the next call catches up.
  }
  return kTick;
}

}  // namespace kslate
