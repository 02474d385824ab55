#include "engine/audit.h"

#include "engine/chain_walk.h"
#include "engine/failure.h"

namespace kslate {
namespace {

bool can_read_whole(const Access& access) { return access.admitted() && access.can_read_every_field(); }

Json with_citations(Json answer, const std::vector<ForeignCitation>& unchecked) {
  if (!unchecked.empty()) answer.add("foreign_citations", to_json(unchecked));
  return answer;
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

Stream export_chain(const Reading& reading, ThreadPool& pool) {
  const auto next_lines = [walk = std::make_shared<ChainWalk>(reading.store, whole_chain(reading))] {
    std::string lines;
    for (const CheckedRow& row : walk->next()) lines.append(canonical(row.shown())).push_back('\n');
    return lines.empty() ? Json() : Json(std::move(lines));
  };
  // Loaded now, so that early damage is a refusal and not a stream that breaks off.
  return [&pool, next_lines, first = next_lines()](const Deliver& deliver) mutable {
    if (!first.is_null()) return deliver({.body = std::exchange(first, {})});
    pool.post([next_lines, deliver] {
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
  ChainWalk walk(reading.store, whole_chain(reading));
  std::vector<ForeignCitation> unchecked;
  const RecordState& state = walk.verify(&unchecked);
  return with_citations(Json::object({{"ok", true}, {"rows", state.seq}, {"head", state.head}}), unchecked);
}

Json verify_store(Store& store, const Catalog& catalog, const Principal& who, const Call& call) {
  const ChainPage page = store.chains("", call.parameter("cursor"));
  int64_t chains = 0;
  int64_t rows = 0;
  int64_t skipped = 0;
  std::vector<ForeignCitation> unchecked;
  for (const auto& [chain, archived] : page.chains) {
    const ClassPtr definition = catalog.find(class_of(chain->record));
    if (!definition || !can_read_whole(Access(*definition, who))) {
      ++skipped;
      continue;
    }
    try {
      rows += ChainWalk(store, chain).verify(&unchecked).seq;
      ++chains;
    } catch (const Refusal& refusal) {
      // A chain that expired and went meanwhile is no fault.
      if (refusal.code != Code::kNotFound) throw;
    }
  }
  Json answer = Json::object({{"ok", true}, {"chains", chains}, {"rows", rows}, {"skipped", skipped}});
  if (!page.next.empty()) answer.add("next", page.next);
  return with_citations(std::move(answer), unchecked);
}

}  // namespace kslate
