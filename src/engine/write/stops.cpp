#include "engine/write/stops.h"

#include <fmt/core.h>

#include "engine/chains/queue_index.h"
#include "engine/write/chore.h"
#include "engine/write/prepared_write.h"
#include "log/log.h"
#include "rules/access.h"
#include "rules/apply.h"
#include "rules/stops.h"

namespace kslate {
namespace {

constexpr size_t kClaimsPerBatch = 256;

Stop add_stop(Services& services, const Principal& who, const api::StopOrder& order, bool lifted,
              std::optional<Timestamp> seen = {}) {
  Stop stop{*order.identity, order.instance, lifted, who.identity, services.store.time().wall(), *order.evidence};
  services.classes.add_stop(stop, [&](const Catalog& catalog) {
    Check refusal = check_may_stop(catalog, who, stop);
    return refusal || !lifted ? refusal : check_lifting(catalog.stops, stop, seen);
  });
  services.wakeups.notify_all();
  log(Level::kInfo, lifted ? "caller_unstopped" : "caller_stopped",
      {{"identity", stop.identity}, {"instance", stop.instance}, {"by", stop.author}});
  return stop;
}

bool is_held_by(const Stop& stop, const RecordState& state, const std::string& task) {
  return !state.damaged_seq && stop.covers(state.field(task).holder, state.field(task).instance);
}

/// A forced release for each claim that the stop covers.
std::vector<PreparedWrite> releases_for(Store& store, const Catalog& catalog, const Principal& who, const Stop& stop) {
  std::vector<PreparedWrite> releases;
  for (const auto& [name, definition] : catalog.classes) {
    for (const Field& task : definition->fields) {
      if (task.mode != Mode::kTask) continue;
      for (const auto& [record, due] :
           store.due_between(name, indexing::queue_of(task.name), Timestamp(), Timestamp::max(), INT32_MAX)) {
        const StatePtr state = store.current(record);
        if (!state || !is_held_by(stop, *state, task.name)) continue;
        releases.emplace_back(catalog, who,
                              Write{{.action = action::ForceRelease(), .record = record, .field = task.name},
                                    {.evidence = "stopped: " + stop.evidence}});
      }
    }
  }
  std::erase_if(releases, [](const PreparedWrite& release) { return release.admission().refusal.has_value(); });
  return releases;
}

std::vector<api::Receipt> free_claims(Writer& writer, const Principal& who, const Stop& stop,
                                      std::span<const PreparedWrite> releases) {
  Wanted wanted;
  for (const PreparedWrite& release : releases) wanted.records.insert(release.command().record);
  std::vector<api::Receipt> receipts;
  run_chore(writer, wanted, [&](Batch& batch) {
    receipts.clear();
    for (const PreparedWrite& release : releases) {
      OpenChain& chain = batch.live(release.command().record);
      if (!is_held_by(stop, chain.state(), release.command().field)) continue;
      const Row& row = release.append(
          chain, *decide(release.command(), release.admission(), release.situation(batch, chain, who)).row);
      receipts.push_back(receipt_of(row, chain.state()));
    }
  });
  return receipts;
}

}  // namespace

api::StopReceipt stop_caller(Services& services, const Pending& pending, const api::StopCaller& request) {
  const Principal& who = pending.who();
  api::StopReceipt receipt{add_stop(services, who, request, false)};
  try {
    const std::vector<PreparedWrite> releases =
        releases_for(services.store, *services.classes.catalog(), who, receipt.stop);
    for (size_t first = 0; first < releases.size(); first += kClaimsPerBatch) {
      const auto some = std::span(releases).subspan(first, std::min(kClaimsPerBatch, releases.size() - first));
      std::ranges::move(free_claims(services.writer, who, receipt.stop, some), std::back_inserter(receipt.freed));
    }
  } catch (const Refusal& refusal) {
    throw Refusal(Code::kOutcomeUnknown,
                  fmt::format("the stop holds, but not all its claims are free: {}; stop it again", refusal.message));
  }
  return receipt;
}

api::StopReceipt unstop_caller(Services& services, const Pending& pending, const api::UnstopCaller& request) {
  return {add_stop(services, pending.who(), request, true, request.stopped_at)};
}

api::Stops list_stops(Services& services, const Pending& pending, const api::ListStops& /*request*/) {
  const CatalogPtr catalog = services.classes.refresh();
  if (!pending.who().reads_everything && !stops_any(*catalog, pending.who()))
    throw scope_denied(pending.who(), "list the stops");
  return {catalog->stops, services.classes.all_stops()};
}

}  // namespace kslate
