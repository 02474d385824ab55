#include "engine/read/audit.h"

#include "engine/chains/chain_walk.h"

#include "engine/read/index_check.h"

namespace kslate {
namespace {

bool can_read_whole(const Access& access) { return access.admitted() && access.can_read_every_field(); }

/// Checks the rows, the state and the indexes. Citations into other stores are added to `unchecked`.
RecordState verify_all_of(Store& store, const Catalog& catalog, const StatePtr& chain,
                          std::vector<ForeignCitation>& unchecked) {
  IndexCheck indexes(store, catalog, chain);
  ChainWalk walk(store, chain);
  RecordState state = walk.verify([&](const std::vector<CheckedRow>& rows) {
    indexes.add(rows);
    for (const CheckedRow& checked : rows) add_foreign_citations(checked.row, unchecked);
  });
  indexes.finish();
  return state;
}

Piece next_rows(ChainWalk& walk) try {
  Piece piece;
  std::ranges::transform(walk.next(), std::back_inserter(piece.events),
                         [](const CheckedRow& row) { return Event{.row = canonical(row.shown())}; });
  piece.is_end = piece.events.empty();
  return piece;
} catch (const std::exception&) {
  return {.refusal = current_refusal()};
}

}  // namespace

StatePtr whole_chain(const Reading& reading, const std::string& epoch) {
  StatePtr chain = epoch.empty() ? reading.live_chain() : reading.readable_chain({reading.target.record(), epoch});
  if (!can_read_whole(reading.access)) {
    throw scope_denied(reading.who, "read every field, which export, prove and verify need");
  }
  if (!chain && epoch.empty() && reading.store.archived(reading.target.record(), ""))
    throw Refusal(Code::kNotFound, "the record has expired or been deleted; name its archive by its epoch");
  if (!chain) reading.throw_not_found();
  return chain;
}

bool reads_some_class_whole(const Catalog& catalog, const Principal& who) {
  return who.reads_everything || std::ranges::any_of(catalog.classes, [&](const auto& entry) {
           return can_read_whole(Access(*entry.second, who));
         });
}

void start_export(Services& services, const PendingPtr& pending) {
  const Reading reading(services, *pending);
  const StatePtr chain = whole_chain(reading, pending->request.as<api::Export>().epoch);
  // Checks the first rows now, so that early damage is a refusal and not a broken stream. They are not kept, since a
  // transport counts rows against its memory budget only once it asks for them.
  ChainWalk(reading.store, chain).next();
  const auto walk = std::make_shared<ChainWalk>(reading.store, chain);
  pending->reply(
      {.stream = [&pool = services.pool, walk, lane = reading.who.identity](std::function<void(Piece)> deliver) {
        pool.post(lane, [walk, deliver = std::move(deliver)] { deliver(next_rows(*walk)); });
      }});
}

api::Verification verify_chain(Reading& reading, const api::Verify& request) {
  const StatePtr chain = whole_chain(reading, request.epoch);
  // Gives each of the chain's rows its position.
  reading.store.log_end();
  std::vector<ForeignCitation> unchecked;
  const RecordState state = verify_all_of(reading.store, *reading.catalog, chain, unchecked);
  return {.rows = state.seq, .head = state.head, .foreign_citations = std::move(unchecked)};
}

api::Verification verify_store(Services& services, const Pending& pending, const api::VerifyStore& request) {
  const Principal& who = pending.who();
  Store& store = services.store;
  const CatalogPtr classes = services.classes.catalog();
  const Catalog& catalog = *classes;
  const ChainPage page = store.chains("", request.cursor);
  store.log_end();
  const auto reads_whole = [&](std::string_view class_name) {
    const ClassPtr definition = catalog.find(class_name);
    return definition && can_read_whole(Access(*definition, who));
  };
  int64_t chains = 0;
  int64_t rows = 0;
  int64_t skipped = 0;
  std::vector<ForeignCitation> unchecked;
  for (const auto& [chain, archived] : page.chains) {
    if (!reads_whole(class_of(chain->record))) {
      ++skipped;
      continue;
    }
    try {
      rows += verify_all_of(store, catalog, chain, unchecked).seq;
      if (archived && !has_expired(store, chain->expires_at)) {
        throw naming({chain->record, chain->epoch},
                     chain_broken(chain->seq, Damage::kState, "the record is archived, and had not expired"));
      }
      ++chains;
    } catch (const Refusal& refusal) {
      // A chain that expired and went meanwhile is no fault.
      if (refusal.code != Code::kNotFound) throw;
    }
  }
  const auto concerns = [&](std::string_view class_name) { return who.reads_everything || reads_whole(class_name); };
  if (page.next.empty() && reads_some_class_whole(catalog, who)) check_for_strays(store, concerns);
  return {
      .chains = chains, .rows = rows, .skipped = skipped, .next = page.next, .foreign_citations = std::move(unchecked)};
}

}  // namespace kslate
