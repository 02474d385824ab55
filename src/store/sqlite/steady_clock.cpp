#include "store/sqlite/steady_clock.h"

#include <fstream>

namespace kslate::sqlite {
namespace {

constexpr std::chrono::seconds kSaveInterval{10};

/// The id of this boot, or empty if the system does not give one. Uptimes can be compared only within one boot.
const std::string& boot_id() {
  static const std::string id = [] {
    std::string line;
    std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), line);
    return line;
  }();
  return id;
}

}  // namespace

ClockSample SteadyClock::sample() const {
  const Duration before = clock_.uptime();
  return {.wall = clock_.wall(), .lead = lead_, .before = before, .after = clock_.uptime()};
}

void SteadyClock::recover(Database& database) {
  Query found = database.query("SELECT boot, uptime, wall, lead FROM clock");
  if (!found.next()) return;
  const Duration uptime(found.integer(1));
  const ClockSample last{Timestamp(Duration(found.integer(2))), Duration(found.integer(3)), uptime, uptime};
  lead_ = last.lead;
  if (!boot_id().empty() && found.text(0) == boot_id() && uptime <= clock_.uptime()) {
    steps_.lead_for(last);
  } else {
    lead_ = std::max(last.lead, last.steady() - clock_.wall());
  }
}

Moment SteadyClock::time() {
  while (true) {
    ClockSample read = sample();
    const Duration lead = steps_.lead_for(read);
    if (lead == read.lead) return {read.steady(), lead};
    lead_.compare_exchange_strong(read.lead, lead);
  }
}

void SteadyClock::save(Database& database) {
  saving_ = saved_;
  const Moment now = time();
  const Duration uptime = clock_.uptime();
  if (saved_ && saved_->lead == now.lead && uptime - saved_->after < kSaveInterval) return;
  database.run("REPLACE INTO clock VALUES (1, ?, ?, ?, ?)", boot_id(), uptime.count(), now.wall(), now.lead.count());
  saving_ = {now.wall(), now.lead, uptime, uptime};
}

void SteadyClock::set_lead(Duration lead) { lead_ = lead; }

}  // namespace kslate::sqlite
