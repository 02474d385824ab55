#include "engine/wait/record_log.h"

#include <algorithm>

#include "engine/read_pool.h"

namespace kslate {
namespace {

/// The seq of the chain's first row past the position; one more than its last if there is none.
int64_t first_seq_after(Store& store, const RecordState& chain, int64_t position) {
  const auto is_past = [&](int64_t seq) {
    ReadPool::count_work(1);
    const int64_t found = store.positions(chain, seq, seq).front();
    // A row that has no position yet will get a later one.
    return found == 0 || found > position;
  };
  // Watchers are mostly near the end, so the search starts there with growing steps.
  int64_t past = chain.seq + 1;
  int64_t before = chain.seq;
  for (int64_t step = 1; before > 0 && is_past(before); step *= 2) {
    past = before;
    before = std::max<int64_t>(0, before - step);
  }
  while (past - before > 1) {
    const int64_t middle = before + (past - before) / 2;
    (is_past(middle) ? past : before) = middle;
  }
  return past;
}

}  // namespace

LogPage log_of_record(Store& store, const std::string& record, int64_t position, int64_t end) {
  LogPage page{.reached = end};
  size_t bytes = 0;
  for (const StatePtr& chain : store.lives(record)) {
    ReadPool::give_way();
    const int64_t first = first_seq_after(store, *chain, position);
    const int64_t last = std::min(chain->seq, first + kLogRowsPerPage - 1);
    if (first > last) continue;
    const std::vector<int64_t> positions = store.positions(*chain, first, last);
    if (positions.front() > page.reached) continue;
    for (StoredRow& row : store.rows(*chain, {"", first, last, false, kLogBytesPerPage})) {
      const int64_t place = row.seq >= first && row.seq <= last ? positions[row.seq - first] : 0;
      if (place == 0 || place > page.reached) break;
      bytes += row.bytes();
      // A redaction can add to an archive after the next life has begun, so the other lives are still looked at.
      if (bytes > kLogBytesPerPage || (row.seq == last && last < chain->seq)) page.reached = place;
      page.rows.emplace_back(place, std::move(row));
    }
  }
  std::erase_if(page.rows, [&](const auto& row) { return row.first > page.reached; });
  std::ranges::sort(page.rows, {}, [](const auto& row) { return row.first; });
  return page;
}

}  // namespace kslate
