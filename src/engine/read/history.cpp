#include "engine/read/history.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "engine/chains/rows.h"
#include "engine/read/records.h"
#include "engine/read_pool.h"

namespace kslate {
namespace {

constexpr int64_t kRowsPerLoad = 256;

using Filter = std::function<bool(const Row&)>;

/// A cursor is `EPOCH.SEQ`: the newest row that its page may hold.
int64_t first_seq(const std::string& cursor, const RecordState& chain) {
  if (cursor.empty()) return chain.seq;
  const auto seq =
      cursor.starts_with(chain.epoch + '.') ? parse_integer(cursor.substr(chain.epoch.size() + 1)) : std::nullopt;
  if (!seq || *seq < 1 || *seq > chain.seq) {
    throw Refusal(Code::kMalformed, "the cursor is not from this life of the record; start again without one");
  }
  return *seq;
}

/// Counts a row that holds a field's current value as a read of that field, since a model uses any value that it sees.
void note_if_current(const Reading& reading, const RecordState& chain, const Row& row) {
  if (reading.by_model && row.op == ops::kPut && row.seq == chain.field(row.field).seq)
    reading.note_shown(&chain, row.field, {*row.version});
}

api::Rows page_of(const Reading& reading, const api::Paged& request, const RecordState& chain, const Filter& wanted) {
  const int64_t size = request.page_size();
  int64_t seq = first_seq(request.cursor, chain);
  const int64_t scan_end = std::max<int64_t>(0, seq - kScannedPerPage);
  std::vector<api::ShownRow> rows;
  size_t bytes = 0;
  std::optional<CheckedRow> later;
  // Stops at the first wanted row that does not fit, so that the last page has no cursor.
  for (bool full = false; !full && seq > scan_end;) {
    const int64_t count = std::min(seq - scan_end, rows.empty() && !later ? size + 1 : kRowsPerLoad);
    for (CheckedRow& checked : load_checked(reading.store, chain, {"", seq - count + 1, seq, true, kBytesPerLoad})) {
      if (later) check_link(checked, *later);
      if (reading.access.can_see(checked.row) && wanted(checked.row)) {
        full = std::ssize(rows) == size || bytes > reading.page_bytes;
        if (full) break;
        rows.push_back(checked.shown());
        bytes += checked.bytes;
        note_if_current(reading, chain, checked.row);
      }
      later = std::move(checked);
      --seq;
    }
  }
  return {.rows = std::move(rows), .next = seq > 0 ? fmt::format("{}.{}", chain.epoch, seq) : ""};
}

/// The epoch of the life that has a cited row, which its citation does not name.
std::string epoch_of_cited(const Reading& reading, const api::History& request) {
  if (!request.from || !request.epoch.empty()) throw malformed("digest goes with from, and not with epoch");
  const std::vector<StatePtr> lives = reading.store.lives(reading.target.record());
  for (const StatePtr& life : std::views::reverse(lives)) {
    if (life->seq >= *request.from && load_row(reading.store, *life, *request.from).digest == request.digest)
      return life->epoch;
  }
  throw Refusal(Code::kNotFound, fmt::format("no kept life of the record has that digest at row {}", *request.from));
}

/// The seq at which the first page of a history begins.
int64_t starting_seq(const Reading& reading, const api::History& request, const RecordState& chain) {
  if (!request.version) return std::min(request.from.value_or(chain.seq), chain.seq);
  if (request.field.empty() || request.from) throw malformed("version goes with field, and not with from");
  if (*request.version > chain.field(request.field).version)
    throw Refusal(Code::kNotFound, fmt::format("{} has had no version {}", request.field, *request.version));
  return load_version(reading.store, chain, request.field, *request.version).row.seq;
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

Filter filter_of(const Reading& reading, const api::RowFilter& filter) {
  check_author(filter.author, *reading.definition);
  check_outcome(filter.outcome);
  if (!filter.field.empty()) reading.readable_field(filter.field);
  return [filter](const Row& row) {
    const auto& [field, author, outcome] = filter;
    return (field.empty() || row.field == field) && (author.empty() || row.author == author) &&
           (outcome.empty() || row.outcome == outcome || (outcome == "refused" && !row.applied()));
  };
}

}  // namespace

int64_t position_at(const Reading& reading, const std::string& cursor) {
  const int64_t end = reading.store.log_end();
  const int64_t position = cursor.empty() ? end : parse_integer(cursor).value_or(-1);
  if (position < 0 || position > end) throw foreign_cursor();
  return position;
}

StatePtr chain_with_rows(Reading& reading, const std::string& epoch) {
  StatePtr chain = reading.live_chain();
  if (!epoch.empty() && (!chain || chain->epoch != epoch)) {
    reading.note_nothing();
    chain = reading.archive({reading.target.record(), epoch});
    if (!chain) throw Refusal(Code::kNotFound, "that life of the record has ended, and no archive of it is kept");
  }
  if (!chain) reading.throw_not_found();
  return chain;
}

api::Rows read_history(Reading& reading, const api::History& request) {
  const Filter wanted = filter_of(reading, request);
  const StatePtr chain =
      chain_with_rows(reading, request.digest.empty() ? request.epoch : epoch_of_cited(reading, request));
  api::Paged page = request;
  if (page.cursor.empty()) page.cursor = fmt::format("{}.{}", chain->epoch, starting_seq(reading, request, *chain));
  return page_of(reading, page, *chain, wanted);
}

api::Rows read_class_history(Reading& reading, const api::ClassHistory& request) {
  const Filter wanted = filter_of(reading, request);
  const Timestamp since = request.since.value_or(Timestamp());
  const int64_t size = request.page_size();
  int64_t position = position_at(reading, request.cursor);

  std::vector<api::ShownRow> rows;
  const auto page_until = [&](int64_t next) {
    return api::Rows{.rows = std::move(rows), .next = next > 0 ? std::to_string(next) : ""};
  };
  size_t bytes = 0;
  for (int64_t scanned = 0; position > 0 && scanned < kScannedPerPage; scanned += kLogRowsPerPage) {
    ReadPool::give_way();
    const LogPage page = reading.store.log({reading.definition->name, 1, position, true});
    for (const auto& [place, stored] : page.rows) {
      const CheckedRow checked = check_logged(reading.store, stored);
      if (checked.row.at < since - kDisorder) return page_until(0);
      if (checked.row.at < since || !wanted(checked.row) || !reading.shows(checked.row)) continue;
      if (std::ssize(rows) == size || bytes > reading.page_bytes) return page_until(place);
      rows.push_back(checked.shown());
      bytes += checked.bytes;
    }
    position = page.reached - 1;
  }
  return page_until(position);
}

api::Rows read_blame(Reading& reading, const api::Blame& request) {
  const Field& field = reading.readable_field(reading.target.field);
  api::Rows page = page_of(reading, request, *chain_with_rows(reading, request.epoch), [&](const Row& row) {
    return row.field == field.name || row.moved_of(field.name) != nullptr;
  });
  page.field = field.name;
  page.mode = kModes(field.mode);
  return page;
}

api::Archive read_archive(Reading& reading, const api::GetArchive& request) {
  reading.note_nothing();
  const StatePtr chain = reading.archive({reading.target.record(), request.epoch});
  if (!chain)
    throw Refusal(Code::kNotFound, "there is no such archive; only a class with onExpire: archive keeps them");
  api::Record snapshot = show_record(reading, *chain, reading.readable_fields());
  api::Rows page = page_of(reading, request, *chain, [](const Row&) { return true; });
  return {std::move(snapshot), std::move(page.rows), std::move(page.next)};
}

}  // namespace kslate
