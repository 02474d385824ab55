#include "store/store.h"

#include <fmt/format.h>

#include <algorithm>

namespace kslate {

void for_each_chain(Store& store, const std::string& class_name, const std::function<void(const ListedChain&)>& visit) {
  ChainPage page;
  do {
    page = store.chains(class_name, page.next);
    std::ranges::for_each(page.chains, visit);
  } while (!page.next.empty());
}

std::vector<std::pair<size_t, const NewRow*>> rows_in_order(const Changes& changes) {
  std::vector<std::pair<size_t, const NewRow*>> rows;
  for (size_t index = 0; index < changes.chains.size(); ++index) {
    for (const NewRow& added : changes.chains[index].rows) rows.emplace_back(index, &added);
  }
  std::ranges::sort(
      rows, {}, [](const auto& entry) { return std::tuple(entry.second->row.at, entry.first, entry.second->row.seq); });
  return rows;
}

std::vector<std::pair<const Row*, Premise>> dependencies_of(const ChainChange& change) {
  std::vector<std::pair<const Row*, Premise>> found;
  for (const NewRow& added : change.rows) {
    if (const Row& row = added.row; row.answers_request()) {
      found.emplace_back(
          &row,
          Premise{
              .field = std::string(kAnswersList), .version = *row.answers, .epoch = row.epoch, .record = row.record});
    }
    if (!added.row.moves_version()) continue;
    for (const Premise& premise : added.row.based_on) {
      if (!premise.record.empty() && !premise.is_fence()) found.emplace_back(&added.row, premise);
    }
  }
  return found;
}

Refusal foreign_cursor() { return {Code::kMalformed, "the cursor is not one that this store gave out"}; }

std::runtime_error newer_format_error(std::string_view place, int64_t format, int64_t newest_known) {
  return std::runtime_error(fmt::format(
      "the store in {} is from a newer version of kslate (format {}; this one reads up to {}): upgrade kslate", place,
      format, newest_known));
}

Timestamp last_read_at(const ScopedRead& seen) {
  Timestamp latest;
  for (const auto& [field, read] : seen) latest = std::max(latest, read.at);
  return latest;
}

}  // namespace kslate
