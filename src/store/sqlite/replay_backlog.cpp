#include "store/sqlite/replay_backlog.h"

#include <algorithm>

#include "store/sqlite/packed_text.h"

namespace kslate::sqlite {
namespace {

constexpr int64_t kMostReserved = 1 << 21;

}  // namespace

ReplayBacklog::ReplayBacklog(Database& database, int64_t settled) {
  places_.reserve(std::clamp<int64_t>(last_position(database) - settled, 0, kMostReserved));
  for (std::string name;;) {
    Query next = database.query("SELECT min(class) FROM rows WHERE class > ?", name);
    if (!next.next() || next.is_null(0)) break;
    name = next.text(0);
    Query tail =
        database.query("SELECT chain, position, seq FROM rows WHERE class = ? AND position > ?", name, settled);
    while (tail.next()) places_.push_back({tail.integer(0), tail.integer(1), tail.integer(2)});
  }
  std::ranges::sort(places_);
}

std::vector<int64_t> ReplayBacklog::chain_ids() const {
  std::vector<int64_t> ids;
  for (const Place& place : places_) {
    if (ids.empty() || ids.back() != place.chain) ids.push_back(place.chain);
  }
  return ids;
}

ChainPtr ReplayBacklog::caught_up(Database& database, ChainPtr chain) const {
  if (!chain) return chain;
  const auto found = std::ranges::equal_range(places_, chain->id, {}, &Place::chain);
  if (found.empty()) return chain;
  auto newer = std::make_shared<Chain>(*chain);
  for (const auto& [id, position, seq] : found) {
    if (seq <= newer->state->seq) continue;
    Query row = database.query("SELECT header, digest FROM rows WHERE position = ?", position);
    if (row.next()) catch_up(*newer, {seq, unpack_text(row.bytes(0)), unpack_text(row.bytes(1))}, position);
  }
  return newer;
}

}  // namespace kslate::sqlite
