#include "model/row.h"

namespace kslate {

const Moved* Row::moved_of(std::string_view name) const {
  for (const Moved& item : moved) {
    if (item.record.empty() && item.field == name) return &item;
  }
  return nullptr;
}

void add_foreign_citations(const Row& row, std::vector<ForeignCitation>& found) {
  for (const Citation& citation : row.cites) {
    if (row.applied() && !citation.store.empty()) found.push_back({row.record, row.seq, citation});
  }
}

Json encode_row(const Row& row) { return to_json(row); }

Row decode_row(const Json& header) { return from_json<Row>(header); }

}  // namespace kslate
