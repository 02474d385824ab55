#include "engine/read/contention.h"

#include "base/text.h"
#include "engine/chains/rows.h"
#include "engine/read/history.h"
#include "engine/read/sources.h"

namespace kslate {
namespace {

/// Limits on one page. An applied row costs little, since it is not parsed.
constexpr int64_t kRowsPerPage = 500'000;
constexpr int64_t kRefusalsPerPage = 20'000;

/// A write that got another refused.
struct Cause {
  std::string author;
  std::string class_name;
  std::string field;

  auto operator<=>(const Cause&) const = default;
};

/// A header's members are sorted, and none after `outcome` holds an object.
bool is_applied(const StoredRow& stored) {
  const size_t member = stored.header.rfind(R"(,"outcome":")");
  return member != std::string::npos &&
         std::string_view(stored.header).substr(member).starts_with(R"(,"outcome":"APPLIED")");
}

class Causes {
 public:
  explicit Causes(Reading& reading) : reading_(reading) {}

  /// None if the write would have been refused whatever others did.
  std::set<Cause> of(const Row& refused) {
    const StatePtr chain = reading_.readable_chain({refused.record, refused.epoch});
    std::set<Cause> causes;
    for (const Moved& moved : refused.moved) {
      if (moved.field.empty()) {
        causes.insert(of_digest(moved));
      } else if (was_overtaken(refused, moved, chain)) {
        causes.insert(
            {moved.author, std::string(class_of(moved.record.empty() ? refused.record : moved.record)), moved.field});
      }
    }
    if (!chain || refused.field.empty()) return causes;
    const std::string& outcome = refused.outcome;
    const bool is_stale = outcome == kind_of(Code::kStale).name && refused.expected_version &&
                          refused.expected_version < refused.current_version &&
                          !is_skipped(chain->field(refused.field).skips, *refused.expected_version);
    const bool is_taken = outcome == kind_of(Code::kHeld).name || outcome == kind_of(Code::kAlreadySpent).name;
    if (!is_stale && !is_taken && outcome != kind_of(Code::kNotHolder).name) return causes;
    const std::optional<Row> last = last_write_before(*chain, refused);
    const bool is_held_by_another = last && last->holder.value_or(std::nullopt) && last->author != refused.author;
    if (last && (is_stale || is_taken || is_held_by_another))
      causes.insert({last->author, reading_.definition->name, refused.field});
    return causes;
  }

 private:
  static bool was_overtaken(const Row& refused, const Moved& moved, const StatePtr& chain) {
    if (moved.author.empty() || moved.declared_version > moved.current_version) return false;
    if (moved.declared_version == moved.current_version) return moved.author != refused.author;
    return !moved.record.empty() || !chain || !is_skipped(chain->field(moved.field).skips, moved.declared_version);
  }

  /// The write that gave a record the digest which a basis lacked.
  const Cause& of_digest(const Moved& moved) {
    const Citation citation{moved.record, moved.current_digest.value_or("")};
    const auto [known, is_new] = by_digest_.try_emplace(citation, Cause{"", std::string(class_of(moved.record))});
    if (!is_new || !moved.current_digest) return known->second;
    const std::optional<Row> row = find_cited(reading_.store, citation);
    if (row && reading_.can_read(row->record, row->field))
      known->second = {row->author, known->second.class_name, row->field};
    return known->second;
  }

  /// The row that set the version which the refused write's field had at the time.
  std::optional<Row> last_write_before(const RecordState& chain, const Row& refused) const {
    std::optional<Row> found;
    // The field's first `early` versions were written before the refusal, and those from `late` on after it.
    int64_t early = 0;
    for (int64_t late = chain.field(refused.field).count() + 1; late - early > 1;) {
      const int64_t middle = early + (late - early) / 2;
      Row row = std::move(load_headers(reading_.store, chain, {refused.field, middle, middle}).front());
      (row.seq < refused.seq ? early : late) = middle;
      if (early == middle) found = std::move(row);
    }
    return found;
  }

  Reading& reading_;
  std::map<Citation, Cause> by_digest_;
};

}  // namespace

api::Contention read_contention(Reading& reading, const api::GetContention& request) {
  const Timestamp since = request.since.value_or(Timestamp());
  int64_t position = position_at(reading, request.cursor);
  api::Contention found;
  Causes causes(reading);
  std::map<std::tuple<Cause, std::string, std::string>, api::Clash> clashes;
  const auto count = [&](const Row& row) {
    ++found.refusals;
    const std::set<Cause> its = causes.of(row);
    found.collisions += its.empty() ? 0 : 1;
    for (const Cause& cause : its) {
      const api::Clash latest{cause.author, row.author, cause.class_name, cause.field, row.outcome, 0,
                              row.record,   row.epoch,  row.seq,          row.at};
      ++clashes.try_emplace({cause, row.author, row.outcome}, latest).first->second.count;
    }
  };
  for (int64_t scanned = 0; position > 0 && scanned < kRowsPerPage && found.refusals < kRefusalsPerPage;
       scanned += kLogRowsPerPage) {
    ReadPool::give_way();
    const LogPage page = reading.store.log({reading.definition->name, 1, position, true});
    ReadPool::count_work(page.rows.size() / 8);
    position = page.reached - 1;
    for (const auto& [place, stored] : page.rows) {
      // The page's last row tells how far back it reaches.
      if (is_applied(stored) && place != page.rows.back().first) continue;
      const Row row = check_logged(reading.store, stored).row;
      if (row.at < since - kDisorder) position = 0;
      if (row.at >= since && !row.applied() && row.outcome != kAborted && reading.shows(row)) count(row);
    }
  }
  for (auto& [key, clash] : clashes) found.clashes.push_back(std::move(clash));
  std::ranges::sort(found.clashes, std::greater(), [](const api::Clash& clash) {
    return std::tie(clash.count, clash.at, clash.winner, clash.loser, clash.field_class, clash.field, clash.outcome);
  });
  found.next = position > 0 ? std::to_string(position) : "";
  return found;
}

}  // namespace kslate
