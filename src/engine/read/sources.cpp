#include "engine/read/sources.h"

#include "engine/chains/rows.h"
#include "engine/read/records.h"
#include "engine/read_pool.h"
#include "rules/references.h"

namespace kslate {
namespace {

constexpr int64_t kRowsPerLoad = 256;
/// Limits on what one gathering leaves for the next.
constexpr size_t kMostRemembered = 4096;
constexpr size_t kMostCitationsKept = 16'384;

/// A source's state. If a record is cited several times, the last enumerator that applies wins.
enum class Standing { kHidden, kMissing, kCurrent, kStale };
constexpr Spellings<Standing, 4> kStandings{{"hidden", "missing", "current", "stale"}};

struct Source {
  Citation citation;
  Standing standing = Standing::kHidden;
  /// Null unless the source is current or stale.
  StatePtr chain;

  bool joins_basis() const { return chain && chain->exists(); }
};

/// A citation, with the seq of the row that it names.
using Cited = std::pair<Citation, int64_t>;

/// Gathers sources in the order in which they are met, each record once.
class Gathering {
 public:
  Gathering(ChainStore& store, const Catalog& catalog, const Principal& who, Timestamp now)
      : store_(store), catalog_(catalog), who_(who), now_(now) {}

  /// Adds the sources that one record's `current_rows` cite.
  void add_current(const std::vector<Row>& rows) { add_all(cited_by(rows)); }

  /// Gathers afresh the sources of a record, theirs, and so on. Returns the basis: those that were found, and itself.
  std::vector<Citation> gather_all(const StatePtr& state) {
    start_over();
    // Each record is judged at one moment, however often it is cited.
    chains_[state->record] = state;
    std::vector<Citation> basis;
    std::set<std::string> visited;
    const auto visit = [&](const StatePtr& chain) {
      if (!visited.insert(chain->record).second) return;
      basis.push_back({chain->record, chain->digest});
      add_sources_of(*chain);
    };
    visit(state);
    // A hidden source can turn out to be readable through a later citation, so one pass is not enough.
    for (size_t before = 0; std::exchange(before, visited.size()) != visited.size();) {
      for (size_t index = 0; index < sources.size(); ++index) {  // NOLINT(modernize-loop-convert): it grows.
        if (const Source source = sources[index]; source.joins_basis()) visit(source.chain);
      }
    }
    return basis;
  }

  std::vector<Source> sources;
  std::vector<Citation> elsewhere;
  bool truncated = false;

 private:
  void start_over() {
    sources.clear();
    elsewhere.clear();
    places_.clear();
    truncated = false;
    if (chains_.size() < kMostRemembered) return;
    chains_.clear();
    judged_.clear();
    cited_.clear();
    citations_kept_ = 0;
  }

  /// Each field's newest row comes first. A newer list entry's citation of a record overrides the older ones.
  std::vector<Cited> cited_by(const std::vector<Row>& rows) const {
    std::vector<Cited> cited;
    std::map<std::pair<std::string_view, std::string_view>, int64_t> newest;
    for (const Row& row : rows) {
      if (!may_see(catalog_, who_, row)) continue;
      for (size_t index = 0; index < row.cites.size(); ++index) {
        const Citation& citation = row.cites[index];
        if (!citation.store.empty() ||
            newest.try_emplace({row.field, citation.record}, row.seq).first->second == row.seq)
          cited.emplace_back(citation, row.cited_seqs.at(index));
      }
    }
    return cited;
  }

  void add_sources_of(const RecordState& chain) {
    if (const auto known = cited_.find(chain.record); known != cited_.end()) return add_all(known->second);
    std::vector<Cited> cited =
        cited_by(current_rows(*catalog_.require(class_of(chain.record)), chain,
                              [&](const RowRange& range) { return load_headers(store_, chain, range); }));
    add_all(cited);
    if (citations_kept_ + cited.size() > kMostCitationsKept) return;
    citations_kept_ += cited.size();
    cited_.emplace(chain.record, std::move(cited));
  }

  void add_all(const std::vector<Cited>& cited) {
    for (const auto& [citation, seq] : cited) {
      if (citation.store.empty()) {
        add(citation, seq);
      } else if (std::ranges::find(elsewhere, citation) == elsewhere.end() && has_room()) {
        elsewhere.push_back(citation);
      }
    }
  }

  bool has_room() {
    // The record itself takes a place in the basis too.
    truncated = truncated || sources.size() + elsewhere.size() + 1 >= limits::kBasisRecords;
    return !truncated;
  }

  void add(const Citation& citation, int64_t seq) {
    const auto known = places_.find(citation.record);
    if (known == places_.end() && !has_room()) return;
    if (judged_.size() >= kMostCitationsKept) judged_.clear();
    if (!judged_.contains(citation)) judged_.emplace(citation, judge(citation, seq));
    Source source = judged_.at(citation);
    if (known == places_.end()) {
      places_.emplace(citation.record, sources.size());
      sources.push_back(std::move(source));
    } else if (source.standing > sources[known->second].standing) {
      sources[known->second] = std::move(source);
    }
  }

  Source judge(const Citation& citation, int64_t seq) {
    const ClassPtr definition = catalog_.find(class_of(citation.record));
    if (!definition || !Access(*definition, who_).admitted()) return {citation, Standing::kHidden};
    const auto [entry, is_new] = chains_.try_emplace(citation.record);
    if (is_new) entry->second = store_.current(citation.record);
    const StatePtr& chain = entry->second;
    if (chain) check_intact(*chain);
    if (!chain || chain->expired(now_) || seq > chain->seq) return {citation, Standing::kMissing};
    const CheckedRow cited = load_row(store_, *chain, seq);
    if (cited.digest != citation.digest) return {citation, Standing::kMissing};
    if (!may_see(catalog_, who_, cited.row)) return {citation, Standing::kHidden};
    return {citation, is_replaced(cited.row, *chain) ? Standing::kStale : Standing::kCurrent, chain};
  }

  ChainStore& store_;
  const Catalog& catalog_;
  const Principal& who_;
  Timestamp now_;
  std::map<std::string, size_t> places_;
  std::map<std::string, StatePtr> chains_;
  std::map<Citation, Source> judged_;
  /// By record.
  std::map<std::string, std::vector<Cited>> cited_;
  size_t citations_kept_ = 0;
};

/// The row of each role's current checkpoint, if the caller may see it.
std::vector<api::ShownRow> show_checkpoints(const Reading& reading, const RecordState& state) {
  std::vector<api::ShownRow> rows;
  for (const auto& [role, saved] : state.checkpoints) {
    if (reading.access.can_see({.role = role}))
      rows.push_back(load_pinned(reading.store, state, saved.seq, saved.digest).shown());
  }
  return rows;
}

api::Source show_source(const Source& source) {
  return {source.citation.record, source.citation.digest,
          source.joins_basis() ? std::optional(source.chain->digest) : std::nullopt, kStandings(source.standing)};
}

}  // namespace

std::optional<Row> find_cited(ChainStore& store, const Citation& citation) {
  const StatePtr chain = store.current(citation.record);
  if (!chain || chain->expired(store.now())) return std::nullopt;
  check_intact(*chain);
  for (const auto& [name, field] : chain->fields) {
    if (field.digest == citation.digest) return load_pinned(store, *chain, field.seq, field.digest).row;
  }
  for (int64_t last = chain->seq; last > 0;) {
    ReadPool::give_way();
    const auto rows = store.rows(*chain, {"", std::max<int64_t>(1, last - kRowsPerLoad), last, true, kBytesPerLoad});
    for (const StoredRow& row : rows) ReadPool::count_work(1, row.bytes());
    const auto found = std::ranges::find(rows, citation.digest, &StoredRow::digest);
    if (found != rows.end()) return load_pinned(store, *chain, found->seq, citation.digest).row;
    last = rows.empty() ? 0 : std::min(last, rows.back().seq) - 1;
  }
  return std::nullopt;
}

std::vector<Row> current_rows(const RecordClass& definition, const RecordState& state, const LoadHeaders& load) {
  std::vector<Row> rows;
  for (const Field& field : definition.fields) {
    const int64_t last = state.field(field.name).count();
    const int64_t count = field.mode == Mode::kAppend ? limits::kShownEntries : 1;
    std::ranges::move(load({field.name, std::max<int64_t>(1, last - count + 1), last, true}), std::back_inserter(rows));
  }
  return rows;
}

std::vector<std::string> direct_sources(ChainStore& store, const Catalog& catalog, const Principal& who, Timestamp now,
                                        const std::vector<Row>& rows) {
  Gathering gathering(store, catalog, who, now);
  gathering.add_current(rows);
  std::vector<std::string> records;
  for (const Source& source : gathering.sources) {
    if (source.joins_basis()) records.push_back(source.citation.record);
  }
  return records;
}

std::vector<std::map<std::string, int64_t>> count_sources(Reading& reading, const std::vector<std::string>& records) {
  Gathering gathering(reading.store, *reading.catalog, reading.who, reading.time.now);
  std::vector<std::map<std::string, int64_t>> counts;
  for (const std::string& record : records) {
    ReadPool::give_way();
    std::map<std::string, int64_t>& by_state = counts.emplace_back();
    unless_damaged([&] {
      const StatePtr state = reading.live_chain_of(record);
      if (!state || !state->exists()) return;
      gathering.gather_all(state);
      for (const Source& source : gathering.sources) ++by_state[std::string(kStandings(source.standing))];
    });
  }
  return counts;
}

api::View read_view(Reading& reading, const api::GetView& request) {
  const std::string& include = request.include;
  if (!include.empty() && include != "checkpoints") throw malformed("include must be checkpoints, or left out");
  const StatePtr state = record_to_show(reading);
  Gathering gathering(reading.store, *reading.catalog, reading.who, reading.time.now);
  std::vector<Citation> basis = gathering.gather_all(state);
  api::View view{.record = show_record(reading, *state, reading.readable_fields()),
                 .basis = std::move(basis),
                 .elsewhere = std::move(gathering.elsewhere),
                 .truncated = gathering.truncated};
  std::ranges::transform(gathering.sources, std::back_inserter(view.sources), show_source);
  if (!include.empty()) view.checkpoints = show_checkpoints(reading, *state);
  return view;
}

}  // namespace kslate
