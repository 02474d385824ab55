#include "store/sqlite/replay_backlog.h"

namespace kslate::sqlite {

ReplayBacklog::ReplayBacklog(Database& database, int64_t settled) {
  Query tail = database.query("SELECT chain, seq, position FROM rows WHERE position > ?", settled);
  while (tail.next()) by_chain_[tail.integer(0)].push_back({tail.integer(1), tail.integer(2)});
}

std::vector<int64_t> ReplayBacklog::chain_ids() const {
  std::vector<int64_t> ids;
  ids.reserve(by_chain_.size());
  for (const auto& [id, places] : by_chain_) ids.push_back(id);
  return ids;
}

ChainPtr ReplayBacklog::caught_up(Database& database, ChainPtr chain) const {
  const auto found = chain ? by_chain_.find(chain->id) : by_chain_.end();
  if (found == by_chain_.end()) return chain;
  auto newer = std::make_shared<Chain>(*chain);
  for (const auto& [seq, position] : found->second) {
    if (seq <= newer->state->seq) continue;
    Query row = database.query("SELECT header, digest FROM rows WHERE position = ?", position);
    if (row.next()) catch_up(*newer, {seq, row.text(0), row.text(1)}, position);
  }
  return newer;
}

}  // namespace kslate::sqlite
