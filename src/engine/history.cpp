#include "engine/history.h"

#include <fmt/format.h>

#include "base/text.h"
#include "engine/read_pool.h"
#include "engine/records.h"
#include "engine/rows.h"

namespace kslate {
namespace {

/// Rows of different records can commit in another order than that of their times, but not by this much.
constexpr std::chrono::minutes kDisorder{1};
constexpr int64_t kRowsPerLoad = 256;

using Filter = std::function<bool(const Row&)>;

/// A cursor is `EPOCH.SEQ`: the newest row that its page may hold.
int64_t first_seq(const Call& call, const RecordState& chain) {
  const std::string cursor = call.parameter("cursor");
  if (cursor.empty()) return chain.seq;
  const auto seq =
      cursor.starts_with(chain.epoch + '.') ? parse_integer(cursor.substr(chain.epoch.size() + 1)) : std::nullopt;
  if (!seq || *seq < 1 || *seq > chain.seq) {
    throw Refusal(Code::kMalformed, "the cursor is not from this life of the record; start again without one");
  }
  return *seq;
}

/// A model takes a field's value from wherever it finds it.
void note_if_current(const Reading& reading, const RecordState& chain, const Row& row) {
  if (row.op == ops::kPut && row.seq == chain.field(row.field).seq)
    reading.note_shown(&chain, row.field, {*row.version});
}

void add_page(Json& answer, const Reading& reading, const RecordState& chain, const Filter& wanted) {
  const int64_t size = reading.call.page_size();
  int64_t seq = first_seq(reading.call, chain);
  const int64_t scan_end = std::max<int64_t>(0, seq - kScannedPerPage);
  Json::Array rows;
  size_t bytes = 0;
  std::optional<CheckedRow> later;
  // Stops at the first wanted row that does not fit, so that the last page has no cursor.
  for (bool full = false; !full && seq > scan_end;) {
    const int64_t count = std::min(seq - scan_end, rows.empty() && !later ? size + 1 : kRowsPerLoad);
    for (CheckedRow& checked : load_checked(reading.store, chain, {"", seq - count + 1, seq, true, kBytesPerLoad})) {
      if (later) check_link(checked, *later);
      if (reading.access.can_see(checked.row) && wanted(checked.row)) {
        full = std::ssize(rows) == size || bytes > reading.call.page_bytes;
        if (full) break;
        rows.push_back(checked.shown());
        bytes += checked.bytes;
        note_if_current(reading, chain, checked.row);
      }
      later = std::move(checked);
      --seq;
    }
  }
  answer.add("rows", std::move(rows));
  if (seq > 0) answer.add("next", fmt::format("{}.{}", chain.epoch, seq));
}

StatePtr chain_with_rows(const Reading& reading) {
  StatePtr chain = reading.live_chain();
  if (!chain) reading.throw_not_found();
  return chain;
}

void check_outcome(const std::string& outcome) {
  if (outcome.empty() || outcome == kApplied || outcome == kAborted || outcome == "refused") return;
  if (std::ranges::find(error_kinds(), outcome, &ErrorKind::name) != error_kinds().end()) return;
  throw Refusal(Code::kMalformed, fmt::format("outcome must be APPLIED, refused or an error code such as STALE, not {}",
                                              in_quotes(outcome)));
}

/// An identity without its provider would match nothing.
void check_author(const std::string& author, const RecordClass& definition) {
  if (author.empty() || author.find(':') != std::string::npos) return;
  std::set<std::string> choices;
  for (const Role& role : definition.roles) {
    for (const std::string& pattern : role.identities)
      choices.insert(in_quotes(pattern.substr(0, pattern.find(':') + 1) + author));
  }
  throw malformed(fmt::format("author must be a whole identity, with its provider: {}", fmt::join(choices, " or ")));
}

Filter by_author_and_outcome(const Reading& reading) {
  const Call& call = reading.call;
  check_author(call.parameter("author"), *reading.definition);
  check_outcome(call.parameter("outcome"));
  return [author = call.parameter("author"), outcome = call.parameter("outcome")](const Row& row) {
    return (author.empty() || row.author == author) &&
           (outcome.empty() || row.outcome == outcome || (outcome == "refused" && !row.applied()));
  };
}

Timestamp since_of(const Call& call) {
  const std::string text = call.parameter("since");
  const auto since = text.empty() ? Timestamp() : parse_time(text);
  if (!since) throw malformed("since must be an RFC 3339 time such as 2026-01-31T09:00:00Z, with any + sent as %2B");
  return *since;
}

}  // namespace

Json read_history(Reading& reading) {
  const std::string field = reading.call.parameter("field");
  const Filter wanted = by_author_and_outcome(reading);
  if (!field.empty()) reading.readable_field(field);
  Json answer = Json::object();
  add_page(answer, reading, *chain_with_rows(reading),
           [&](const Row& row) { return (field.empty() || row.field == field) && wanted(row); });
  return answer;
}

Json read_class_history(Reading& reading) {
  const Call& call = reading.call;
  const Filter wanted = by_author_and_outcome(reading);
  const Timestamp since = since_of(call);
  const int64_t size = call.page_size();
  const int64_t end = reading.store.log_end();
  // The newest position that the page may yet hold, which is also the next page's cursor.
  int64_t position = call.parameter("cursor").empty() ? end : parse_integer(call.parameter("cursor")).value_or(-1);
  if (position < 0 || position > end) throw foreign_cursor();

  Json::Array rows;
  const auto page_until = [&](int64_t next) {
    Json answer = Json::object();
    answer.add("rows", std::move(rows));
    return next > 0 ? answer.add("next", std::to_string(next)) : answer;
  };
  size_t bytes = 0;
  for (int64_t scanned = 0; position > 0 && scanned < kScannedPerPage; scanned += kLogRowsPerPage) {
    ReadPool::give_way();
    const LogPage page = reading.store.log({call.class_name, 1, position, true});
    for (const auto& [place, stored] : page.rows) {
      const CheckedRow checked = check_logged(reading.store, stored);
      if (checked.row.at < since - kDisorder) return page_until(0);
      if (checked.row.at < since || !wanted(checked.row) || !reading.shows(checked.row)) continue;
      if (std::ssize(rows) == size || bytes > reading.call.page_bytes) return page_until(place);
      rows.push_back(checked.shown());
      bytes += checked.bytes;
    }
    position = page.reached - 1;
  }
  return page_until(position);
}

Json read_blame(Reading& reading) {
  const Field& field = reading.readable_field(reading.call.field);
  Json answer = Json::object({{"field", field.name}, {"mode", kModes(field.mode)}});
  add_page(answer, reading, *chain_with_rows(reading),
           [&](const Row& row) { return row.field == field.name || row.moved_of(field.name) != nullptr; });
  return answer;
}

Json read_archive(Reading& reading) {
  const StatePtr chain = reading.archive({reading.call.record(), reading.call.parameter("epoch")});
  if (!chain)
    throw Refusal(Code::kNotFound, "there is no such archive; only a class with onExpire: archive keeps them");
  Json answer = Json::object({{"snapshot", show_record(reading, *chain, reading.readable_fields())}});
  add_page(answer, reading, *chain, [](const Row&) { return true; });
  return answer;
}

}  // namespace kslate
