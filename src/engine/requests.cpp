#include "engine/requests.h"

#include <fmt/format.h>

#include "base/text.h"
#include "engine/indexing.h"
#include "engine/rows.h"
#include "rules/requests.h"

namespace kslate {
namespace {

/// Whoever could answer a request must be able to read it.
bool concerns(const Reading& reading, const Row& request) {
  return reading.access.can_read(request.field) || reading.access.can_write(request.field) ||
         request.author == reading.who.identity;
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

/// Nothing if its record has expired, or it is not for this caller.
std::optional<CheckedRow> listed_request(const Reading& reading, const IndexHit& hit) {
  const size_t slash = hit.record.rfind('/');
  const int64_t seq = parse_integer(hit.record.substr(slash + 1)).value_or(0);
  const StatePtr chain = reading.live_chain_of(hit.record.substr(0, slash));
  if (!chain || chain->epoch != hit.place.epoch || seq > chain->seq) return std::nullopt;
  CheckedRow request = load_row(reading.store, *chain, seq);
  return request.row.asks() && concerns(reading, request.row) ? std::optional(std::move(request)) : std::nullopt;
}

}  // namespace

std::optional<CheckedRow> load_answer(Store& store, const RecordState& chain, int64_t seq) {
  const std::string list(kAnswersList);
  const std::vector<Dependency> answers = store.dependents({{chain.record, chain.epoch}, list, seq}, list, seq);
  // One that landed after the state was read is after its moment.
  if (answers.empty() || answers.front().by.seq > chain.seq) return std::nullopt;
  return load_row(store, chain, answers.front().by.seq);
}

Json read_request(Reading& reading) {
  const int64_t seq = reading.call.request_seq();
  const StatePtr chain = reading.live_chain();
  const auto request = chain && seq <= chain->seq ? std::optional(load_row(reading.store, *chain, seq)) : std::nullopt;
  if (!request || !request->row.asks()) throw Refusal(Code::kNotFound, "the record has no request with that seq");
  if (!concerns(reading, request->row)) throw scope_denied(reading.who, "read this request");
  const std::optional<CheckedRow> answer = load_answer(reading.store, *chain, seq);
  return Json::object({{"state", state_of_request(answer ? std::optional(answer->row) : std::nullopt)},
                       {"request", request->shown()},
                       {"answer", answer ? show_answer(reading, *answer) : Json()}});
}

Json list_requests(Reading& reading) {
  const int64_t size = reading.call.page_size();
  IndexQuery query{.class_name = reading.definition->name,
                   .list = indexing::kRequests,
                   .key = indexing::kOpen,
                   .after = place_at(reading.call.parameter("cursor")),
                   .limit = size + 1};
  Json::Array requests;
  size_t bytes = 0;
  const auto page = [&](bool more) {
    Json answer = Json::object({{"requests", std::move(requests)}});
    const auto& [rank, created_at, epoch] = query.after;
    return more ? answer.add("next", fmt::format("{}.{}.{}", rank, created_at.time_since_epoch().count(), epoch))
                : answer;
  };
  for (int64_t scanned = 0; scanned < kScannedPerPage; scanned += query.limit) {
    const std::vector<IndexHit> hits = reading.store.find(query);
    for (const IndexHit& hit : hits) {
      if (const auto request = listed_request(reading, hit)) {
        if (std::ssize(requests) == size || bytes > reading.call.page_bytes) return page(true);
        requests.push_back(request->shown());
        bytes += request->bytes;
      }
      query.after = hit.place;
    }
    if (std::ssize(hits) < query.limit) return page(false);
  }
  return page(true);
}

}  // namespace kslate
