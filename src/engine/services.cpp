#include "engine/services.h"

#include "model/limits.h"

namespace kslate {

Services::Services(Store& on, size_t max_queue, const Rates& rates, Scheduler* scheduler)
    : store(on),
      denials(rates.denials_per_minute, std::chrono::minutes(1)),
      read_quota(rates.read_mebibytes_per_day << 20, limits::kReadsKept),
      classes(store),
      pool(max_queue, scheduler),
      wakeups(store, pool),
      tails(store, wakeups),
      writer(store, classes, metrics, wakeups, max_queue, scheduler) {}

Services::~Services() {
  wakeups.close();
  pool.finish();
  writer.finish();
}

}  // namespace kslate
