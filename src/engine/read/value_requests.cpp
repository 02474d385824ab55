#include "engine/read/value_requests.h"

#include <fmt/format.h>

#include "base/text.h"
#include "engine/chains/indexing.h"
#include "engine/chains/rows.h"
#include "rules/modes/value_request.h"

namespace kslate {
namespace {

/// Whether the caller may see a value request: as its author, or with the right to read or write its field.
bool concerns(const Reading& reading, const Row& asking) {
  return reading.access.can_read(asking.field) || reading.access.can_write(asking.field) ||
         asking.author == reading.who.identity;
}

/// An asker who may not read the field learns who answered, and a decline's reason, but not what was written.
Json show_answer(const Reading& reading, const CheckedRow& answer) {
  const Row& row = answer.row;
  if (row.op == ops::kDecline || reading.access.can_read(row.field)) return answer.shown();
  return Json::object({{"seq", row.seq}, {"op", row.op}, {"author", row.author}, {"at", format_time(row.at)}});
}

/// A cursor is `RANK.CREATED.EPOCH`.
IndexPlace place_at(const std::string& cursor) {
  if (cursor.empty()) return {};
  const size_t first = cursor.find('.');
  const size_t last = cursor.rfind('.');
  const auto rank = parse_integer(cursor.substr(0, first));
  const auto created = first == last ? std::nullopt : parse_integer(cursor.substr(first + 1, last - first - 1));
  if (!rank || !created || !is_plain_text(cursor)) throw foreign_cursor();
  return {*rank, Timestamp(Duration(*created)), cursor.substr(last + 1)};
}

/// The row of the value request that an index entry names; nothing if its record has expired, or the caller may not see
/// it.
std::optional<CheckedRow> listed_request(const Reading& reading, const IndexHit& hit) {
  const size_t slash = hit.subject.rfind('/');
  const int64_t seq = parse_integer(hit.subject.substr(slash + 1)).value_or(0);
  const StatePtr chain = reading.live_chain_of(hit.subject.substr(0, slash));
  if (!chain || chain->epoch != hit.place.epoch || seq > chain->seq) return std::nullopt;
  CheckedRow asking = load_row(reading.store, *chain, seq);
  return asking.row.requests_value() && concerns(reading, asking.row) ? std::optional(std::move(asking)) : std::nullopt;
}

}  // namespace

api::ValueRequest read_value_request(Reading& reading, const api::GetValueRequest& /*request*/) {
  const int64_t seq = *reading.target.value_request;
  const StatePtr chain = reading.live_chain();
  const auto asking = chain && seq <= chain->seq ? std::optional(load_row(reading.store, *chain, seq)) : std::nullopt;
  if (!asking || !asking->row.requests_value())
    throw Refusal(Code::kNotFound, "the record has no request with that seq");
  if (!concerns(reading, asking->row)) throw scope_denied(reading.who, "read this request");
  const std::optional<CheckedRow> answer = load_answer(reading.store, *chain, seq);
  if (!answer) return {state_of_value_request({}), asking->shown()};
  return {state_of_value_request(answer->row), asking->shown(), api::AnyObject{show_answer(reading, *answer)}};
}

bool is_answered(Reading& reading, const api::GetValueRequest& request) {
  return read_value_request(reading, request).answer.has_value();
}

api::ValueRequests list_value_requests(Reading& reading, const api::ListValueRequests& request) {
  const int64_t size = request.page_size();
  IndexQuery query{.class_name = reading.definition->name,
                   .list = indexing::kValueRequests,
                   .key = indexing::kOpen,
                   .after = place_at(request.cursor),
                   .limit = size + 1};
  std::vector<api::ShownRow> open;
  size_t bytes = 0;
  const auto page = [&](bool more) {
    const auto& [rank, created_at, epoch] = query.after;
    return api::ValueRequests{std::move(open),
                              more ? fmt::format("{}.{}.{}", rank, created_at.time_since_epoch().count(), epoch) : ""};
  };
  for (int64_t scanned = 0; scanned < kScannedPerPage; scanned += query.limit) {
    const std::vector<IndexHit> hits = reading.store.find(query);
    for (const IndexHit& hit : hits) {
      if (const auto asking = listed_request(reading, hit)) {
        if (std::ssize(open) == size || bytes > reading.page_bytes) return page(true);
        open.push_back(asking->shown());
        bytes += asking->bytes;
      }
      query.after = hit.place;
    }
    if (std::ssize(hits) < query.limit) return page(false);
  }
  return page(true);
}

}  // namespace kslate
