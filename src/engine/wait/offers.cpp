#include "engine/wait/offers.h"

#include <algorithm>

#include "engine/chains/queue_index.h"
#include "engine/read/tasks.h"
#include "engine/read_pool.h"
#include "model/limits.h"

namespace kslate {
namespace {

constexpr int64_t kLeasesPerLook = 32;
constexpr size_t kMostRecords = 1024;

}  // namespace

std::optional<std::vector<StatePtr>> Offers::look(const Reading& reading, const Search& search, int64_t log_end) {
  const std::string& class_name = reading.definition->name;
  const std::string& task = reading.target.field;
  const Timestamp now = reading.time.now;
  if (log_end > position_) {
    const auto written = reading.store.written_since(class_name, position_);
    if (!written) return std::nullopt;
    records_.insert(written->begin(), written->end());
    position_ = log_end;
  }

  const auto leases = reading.store.due_between(class_name, indexing::queue_of(task), std::exchange(time_, now),
                                                now + std::chrono::seconds(limits::kWaitSeconds), kLeasesPerLook);
  const auto live = std::ranges::find_if(leases, [&](const auto& lease) { return lease.second > now; });
  for (auto lapsed = leases.begin(); lapsed != live; ++lapsed) records_.insert(lapsed->first);
  if (live - leases.begin() == kLeasesPerLook || records_.size() > kMostRecords) return std::nullopt;
  until_next_lapse_ = live == leases.end() ? std::nullopt : std::optional(live->second - now);

  std::vector<StatePtr> fitting;
  for (const std::string& record : std::exchange(records_, {})) {
    ReadPool::count_work(1);
    StatePtr state = reading.store.current(record);
    if (!state || !search.fits(*state)) continue;
    records_.insert(record);
    fitting.push_back(std::move(state));
  }
  std::ranges::sort(fitting, {}, [&](const StatePtr& state) {
    const Json priority = order_of(reading, *state, *reading.definition->field(task)).priority;
    return std::tuple(indexing::ready_key(priority), state->field(task).attempts, state->created_at);
  });
  return fitting;
}

}  // namespace kslate
