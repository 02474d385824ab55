#include "engine/read/digest_search.h"

#include "engine/chains/rows.h"
#include "engine/read_pool.h"

namespace kslate {
namespace {

constexpr int64_t kMostRows = 500'000;
constexpr int64_t kFirstLoad = 8;
constexpr int64_t kRowsPerLoad = 256;

}  // namespace

int64_t DigestSearch::seq_of(const Citation& citation) {
  const auto [entry, is_new] = searched_.try_emplace(citation.record);
  auto& [chain, unread, seqs] = entry->second;
  if (is_new) chain = reading_.live_chain_of(citation.record);
  if (is_new && chain) unread = chain->seq;
  const std::hash<std::string> hash;
  const size_t wanted = hash(citation.digest);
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
  const int64_t seq = seq_of(citation);
  if (seq == 0) return std::nullopt;
  return load_pinned(reading_.store, *searched_.at(citation.record).chain, seq, citation.digest).row;
}

bool DigestSearch::lacks(const Citation& citation) {
  return seq_of(citation) == 0 && searched_.at(citation.record).unread == 0;
}

}  // namespace kslate
