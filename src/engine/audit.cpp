#include "engine/audit.h"

#include "engine/chain_walk.h"
#include "engine/failure.h"
#include "engine/index_check.h"

namespace kslate {
namespace {

bool can_read_whole(const Access& access) { return access.admitted() && access.can_read_every_field(); }

Json with_citations(Json answer, const std::vector<ForeignCitation>& unchecked) {
  if (!unchecked.empty()) answer.add("foreign_citations", to_json(unchecked));
  return answer;
}

/// Checks the rows, the state and the indexes. What it cannot check goes into `unchecked`.
RecordState verify_all_of(Store& store, const RecordClass& definition, const StatePtr& chain,
                          std::vector<ForeignCitation>& unchecked) {
  IndexCheck indexes(store, definition, chain);
  ChainWalk walk(store, chain);
  RecordState state = walk.verify([&](const std::vector<CheckedRow>& rows) {
    indexes.add(rows);
    for (const CheckedRow& checked : rows) add_foreign_citations(checked.row, unchecked);
  });
  indexes.finish();
  return state;
}

StatePtr whole_chain(const Reading& reading) {
  const std::string epoch = reading.call.parameter("epoch");
  StatePtr chain = epoch.empty() ? reading.live_chain() : reading.readable_chain({reading.call.record(), epoch});
  if (!can_read_whole(reading.access)) {
    throw scope_denied(reading.who, "read every field, which export and verify need");
  }
  if (!chain) reading.throw_not_found();
  return chain;
}

}  // namespace

Stream export_chain(const Reading& reading, ReadPool& pool) {
  const StatePtr chain = whole_chain(reading);
  // Early damage is then a refusal, and not a stream that breaks off. The rows are not kept: no transport counts them
  // until it asks for them.
  ChainWalk(reading.store, chain).next();
  const auto next_lines = [walk = std::make_shared<ChainWalk>(reading.store, chain)] {
    std::string lines;
    for (const CheckedRow& row : walk->next()) lines.append(canonical(row.shown())).push_back('\n');
    return lines.empty() ? Json() : Json(std::move(lines));
  };
  return [&pool, next_lines, lane = reading.who.identity](const Deliver& deliver) {
    pool.post(lane, [next_lines, deliver] {
      Reply piece;
      try {
        piece.body = next_lines();
      } catch (const std::exception&) {
        piece = reply_of(current_refusal());
      }
      deliver(std::move(piece));
    });
  };
}

Json verify_chain(const Reading& reading) {
  const StatePtr chain = whole_chain(reading);
  // Gives each of the chain's rows its position.
  reading.store.log_end();
  std::vector<ForeignCitation> unchecked;
  const RecordState state = verify_all_of(reading.store, *reading.definition, chain, unchecked);
  return with_citations(Json::object({{"ok", true}, {"rows", state.seq}, {"head", state.head}}), unchecked);
}

Json verify_store(Store& store, const Catalog& catalog, const Principal& who, const Call& call) {
  const ChainPage page = store.chains("", call.parameter("cursor"));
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
      rows += verify_all_of(store, *catalog.require(class_of(chain->record)), chain, unchecked).seq;
      ++chains;
    } catch (const Refusal& refusal) {
      // A chain that expired and went meanwhile is no fault.
      if (refusal.code != Code::kNotFound) throw;
    }
  }
  const auto concerns = [&](std::string_view class_name) { return who.reads_everything || reads_whole(class_name); };
  if (page.next.empty() && (who.reads_everything || std::ranges::any_of(catalog.classes, [&](const auto& entry) {
                              return reads_whole(entry.first);
                            })))
    check_for_strays(store, concerns);
  Json answer = Json::object({{"ok", true}, {"chains", chains}, {"rows", rows}, {"skipped", skipped}});
  if (!page.next.empty()) answer.add("next", page.next);
  return with_citations(std::move(answer), unchecked);
}

}  // namespace kslate
