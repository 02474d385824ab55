#include "engine/read/digest_search.h"

#include "engine/chains/rows.h"
#include "engine/read_pool.h"

namespace kslate {
namespace {

constexpr int64_t kMostRows = 500'000;
constexpr int64_t kFirstLoad = 8;
constexpr int64_t kRowsPerLoad = 256;

}  // namespace

std::vector<DigestSearch::Searched>& DigestSearch::lives_of(const std::string& record) {
  const auto [entry, is_new] = lives_.try_emplace(record);
  if (!is_new) return entry->second;
  for (const StatePtr& life : reading_.store.lives(record)) {
    if (const StatePtr chain = reading_.readable_chain({record, life->epoch}))
      entry->second.push_back({chain, chain->seq});
  }
  std::ranges::reverse(entry->second);
  return entry->second;
}

int64_t DigestSearch::seq_of(Searched& life, const std::string& digest) {
  auto& [chain, unread, seqs] = life;
  const std::hash<std::string> hash;
  const size_t wanted = hash(digest);
  while (!seqs.contains(wanted) && unread > 0 && rows_read_ < kMostRows) {
    ReadPool::give_way();
    // Most digests are near the end.
    const int64_t count = std::min(unread, std::clamp(chain->seq - unread, kFirstLoad, kRowsPerLoad));
    const auto rows = reading_.store.rows(*chain, {"", unread - count + 1, unread, true, kBytesPerLoad});
    for (const StoredRow& row : rows) {
      ReadPool::count_work(1, row.bytes());
      seqs.emplace(hash(row.digest), row.seq);
    }
    rows_read_ += std::ssize(rows);
    unread = rows.empty() ? 0 : std::min(unread, rows.back().seq) - 1;
  }
  const auto found = seqs.find(wanted);
  return found == seqs.end() ? 0 : found->second;
}

std::optional<Row> DigestSearch::row_with(const Citation& citation) {
  for (Searched& life : lives_of(citation.record)) {
    if (const int64_t seq = seq_of(life, citation.digest))
      return load_pinned(reading_.store, *life.chain, seq, citation.digest).row;
  }
  return std::nullopt;
}

bool DigestSearch::lacks(const ChainName& name, const std::string& digest) {
  return std::ranges::any_of(lives_of(name.record), [&](Searched& life) {
    return life.chain->epoch == name.epoch && seq_of(life, digest) == 0 && life.unread == 0;
  });
}

}  // namespace kslate
