#include "engine/read/contention.h"

#include "base/text.h"
#include "engine/chains/rows.h"
#include "engine/read/digest_search.h"
#include "engine/read/history.h"
#include "engine/read_pool.h"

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
  explicit Causes(Reading& reading) : reading_(reading), digests_(reading) {}

  /// None if the write would have been refused whatever others did.
  std::set<Cause> of(const Row& refused) {
    const StatePtr chain = reading_.readable_chain({refused.record, refused.epoch});
    std::set<Cause> causes;
    for (const Moved& moved : refused.moved) {
      if (moved.field.empty()) {
        if (const auto cause = of_digest(moved)) causes.insert(*cause);
      } else if (was_overtaken(refused, moved, chain)) {
        causes.insert(as_shown(moved.author, moved.record.empty() ? refused.record : moved.record, moved.field));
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
    if (!last || follows_own_write(*chain, refused)) return causes;
    const bool took_claim = last->author != refused.author &&
                            (last->holder.value_or(std::nullopt) || last->took_over_from == refused.author);
    if (is_stale || is_taken || took_claim) causes.insert(as_shown(last->author, refused.record, refused.field));
    return causes;
  }

 private:
  Cause as_shown(const std::string& author, const std::string& record, const std::string& field) const {
    const std::string class_name(class_of(record));
    return reading_.can_read(record, field) ? Cause{author, class_name, field} : Cause{"", class_name};
  }

  static bool was_overtaken(const Row& refused, const Moved& moved, const StatePtr& chain) {
    if (moved.author.empty() || moved.declared_version > moved.current_version) return false;
    if (moved.declared_version == moved.current_version) return moved.author != refused.author;
    return !moved.record.empty() || !chain || !is_skipped(chain->field(moved.field).skips, moved.declared_version);
  }

  /// The write that gave a record the digest which a basis lacked. Nothing if the basis is not from that life.
  std::optional<Cause> of_digest(const Moved& moved) {
    if (!moved.current_digest) return std::nullopt;
    const auto [known, is_new] = by_digest_.try_emplace({moved.record, *moved.current_digest});
    auto& [cause, epoch] = known->second;
    if (is_new) {
      const std::optional<Row> row = digests_.row_with(known->first);
      cause = row ? as_shown(row->author, row->record, row->field) : Cause{"", std::string(class_of(moved.record))};
      if (row) epoch = row->epoch;
    }
    if (!epoch.empty() && digests_.lacks({moved.record, epoch}, moved.declared_digest)) return std::nullopt;
    return cause;
  }

  /// Whether an earlier write of its transaction, since undone, had moved the field.
  bool follows_own_write(const RecordState& chain, const Row& refused) const {
    for (int64_t seq = refused.seq - 1; !refused.txn.empty() && seq > 0; --seq) {
      const Row row = load_row(reading_.store, chain, seq).row;
      if (row.txn != refused.txn) break;
      if (row.field == refused.field && row.op != ops::kRenew) return true;
    }
    return false;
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
  DigestSearch digests_;
  /// With the epoch of the write, which is empty if that was not found.
  std::map<Citation, std::pair<Cause, std::string>> by_digest_;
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
    const std::set<Cause> its = unless_damaged([&] { return causes.of(row); });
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
      unless_damaged([&, &logged = stored] {
        const Row row = check_logged(reading.store, logged).row;
        if (row.at < since - kDisorder) position = 0;
        if (row.at >= since && !row.applied() && row.outcome != kAborted && reading.shows(row)) count(row);
      });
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
