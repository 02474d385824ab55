#include "engine/read/provenance.h"

#include <fmt/format.h>

#include <deque>

#include "engine/chains/bridges.h"
#include "engine/read/history.h"
#include "engine/read_pool.h"

#include "engine/chains/rows.h"

namespace kslate {
namespace {

constexpr size_t kMostVersions = 1000;
constexpr int64_t kRowsPerChunk = 64;
constexpr int64_t kMostRows = 20000;
constexpr size_t kMostBytes = 32 << 20;
constexpr size_t kMostDeletedRows = 100'000;

struct Version {
  StatePtr chain;
  /// For version 0, a placeholder with only the field set.
  Row row;
  int64_t depth = 0;
  /// The version's index in the answer or, if it is hidden, the index of the nearest visible version that led to it.
  std::optional<int64_t> shown_at;
};

/// A breadth-first walk that meets each version once.
class Walk {
 public:
  /// Starts at `version` of the request's field, or else at the current version.
  Walk(Reading& reading, std::optional<int64_t> version, const std::string& epoch, bool shows_values)
      : reading_(reading), shows_values_(shows_values) {
    const Field& field = reading.readable_field(reading.target.field);
    const StatePtr chain = chain_with_rows(reading, epoch);
    if (!chain->exists()) reading.throw_not_found();
    const int64_t current = chain->field(field.name).version;
    version_ = version.value_or(current);
    if (version_ > current)
      throw Refusal(Code::kNotFound, fmt::format("{} is only at version {}", field.name, current));
    chains_[{chain->record, chain->epoch}] = chain;
    queue_.push_back(
        {chain, version_ == 0 ? Row{.field = field.name, .version = 0} : load(*chain, field.name, version_).row});
  }

  /// Starts at each of the rows, which are shown too.
  Walk(Reading& reading, const std::vector<Row>& rows) : reading_(reading), shows_values_(false) {
    for (const Row& row : rows) {
      const StatePtr chain = chain_named({row.record, row.epoch});
      if (chain) meet({.depth = -1}, chain, {row});
    }
  }

  /// `expand` calls `meet` for each neighbour of a version.
  std::vector<api::Link> run(const std::function<void(const Version&)>& expand) {
    for (; !queue_.empty() && has_room(); queue_.pop_front()) expand(queue_.front());
    return std::move(links_);
  }

  api::WalkSummary summary() const {
    return {reading_.target.record(), reading_.target.field, version_, hidden_, truncated_ || lacks_bridges_};
  }

  /// Whether the walk is within its limits. False marks the answer as truncated, so call it only when there is more to
  /// do.
  bool has_room() {
    truncated_ = truncated_ || met_.size() >= kMostVersions || crossed_.size() >= kMostDeletedRows ||
                 rows_loaded_ >= kMostRows || bytes_loaded_ >= kMostBytes || bytes_shown_ >= reading_.page_bytes;
    return !truncated_;
  }
  bool is_truncated() const { return truncated_; }

  bool has_met(const RecordState& chain, const std::string& field, int64_t version) const {
    return met_.contains({chain.record, chain.epoch, field, version});
  }

  void meet(const Version& from, const StatePtr& chain, const CheckedRow& checked) {
    const Row& row = checked.row;
    if (has_met(*chain, row.field, *row.version) || !has_room()) return;
    met_.emplace(row.record, row.epoch, row.field, *row.version);
    Version& next = queue_.emplace_back(Version{chain, row, from.depth + 1, from.shown_at});
    if (!reading_.can_read(row.record, row.field)) {
      ++hidden_;
      return;
    }
    next.shown_at = std::ssize(links_);
    links_.push_back({row.record, row.epoch, row.field, *row.version, next.depth, from.shown_at,
                      shows_values_ ? checked.written() : api::Written{.author = row.author, .at = row.at}});
    if (shows_values_) bytes_shown_ += checked.bytes;
  }

  /// The chain's state, cached for the walk; null if the chain has been deleted.
  StatePtr chain_named(const ChainName& name) {
    const auto [found, is_new] = chains_.try_emplace(name);
    if (is_new) found->second = reading_.readable_chain(name);
    return found->second;
  }

  CheckedRow load(const RecordState& chain, const std::string& field, int64_t version) {
    return counted(load_version(reading_.store, chain, field, version));
  }

  /// The row at `seq`, without its payload. Rows are loaded in chunks and cached, since one chain's versions share
  /// them.
  const CheckedRow& row_at(const RecordState& chain, int64_t seq, int64_t chunk_rows) {
    const RowAddress address{{chain.record, chain.epoch}, seq};
    if (const auto found = rows_.find(address); found != rows_.end()) return found->second;
    for (CheckedRow& checked : load_checked(
             reading_.store, chain, {"", seq, std::min(chain.seq, seq + chunk_rows - 1), false, kBytesPerLoad})) {
      const int64_t loaded_seq = checked.row.seq;
      rows_.try_emplace({address.chain, loaded_seq}, CheckedRow{counted(std::move(checked)).row});
    }
    return rows_.at(address);
  }

  bool is_append(const RecordState& chain, const std::string& name) const {
    const Field* field = reading_.catalog->find(class_of(chain.record))->field(name);
    return field != nullptr && field->mode == Mode::kAppend;
  }
  /// Meets the row, or if its record is deleted, whatever rested on that row.
  void meet_dependent(const Version& from, const RowAddress& first) {
    for (std::vector<RowAddress> to_meet{first}; !to_meet.empty() && has_room();) {
      const RowAddress address = std::move(to_meet.back());
      to_meet.pop_back();
      const StatePtr chain = chain_named(address.chain);
      // A row that was written after the walk read its record is left out.
      if (chain && address.seq <= chain->seq) meet(from, chain, row_at(*chain, address.seq, 1));
      if (chain || !crossed_.insert(address).second) continue;
      for (const Dependency& bridge : bridges_of(address.chain)) {
        if (bridge.version == kBridgesMissing) lacks_bridges_ = true;
        if (bridge.version == address.seq) to_meet.push_back(bridge.by);
      }
    }
  }

 private:
  /// A deleted chain's bridges. The store has none for an expired record until the worker retires it, so they are
  /// computed.
  const std::vector<Dependency>& bridges_of(const ChainName& name) {
    const auto [found, is_new] = bridges_.try_emplace(name);
    if (!is_new) return found->second;
    ReadPool::count_work(4);
    ReadPool::give_way();
    const StatePtr expired = reading_.store.current(name.record);
    if (expired && expired->epoch == name.epoch) found->second = bridges_over(reading_.store, *expired);
    for_each_dependent(reading_.store, name, std::string(kBridgesField), 0, INT64_MAX, [&](const Dependency& bridge) {
      found->second.push_back(bridge);
      return true;
    });
    return found->second;
  }

  CheckedRow counted(CheckedRow checked) {
    ++rows_loaded_;
    bytes_loaded_ += checked.bytes;
    return checked;
  }

  Reading& reading_;
  bool shows_values_;
  int64_t version_ = 0;
  std::deque<Version> queue_;
  std::set<std::tuple<std::string, std::string, std::string, int64_t>> met_;
  std::map<ChainName, StatePtr> chains_;
  std::map<RowAddress, CheckedRow> rows_;
  std::map<ChainName, std::vector<Dependency>> bridges_;
  /// The rows of deleted records that the walk has passed through.
  std::set<RowAddress> crossed_;
  int64_t rows_loaded_ = 0;
  size_t bytes_loaded_ = 0;
  size_t bytes_shown_ = 0;
  std::vector<api::Link> links_;
  int64_t hidden_ = 0;
  bool truncated_ = false;
  bool lacks_bridges_ = false;
};

/// A write can rest on a version only while that is current, so in the version's own record there is no index to keep:
/// the candidates are the rows up to its successor, and the rest of the successor's transaction.
void meet_own_dependents(Walk& walk, const Version& from, const RowRange& versions) {
  const RecordState& chain = *from.chain;
  const auto rests_on_it = [&](const Premise& premise) {
    return premise.is_on(versions.field) && !premise.is_fence() && premise.version >= versions.first &&
           premise.version <= versions.last;
  };
  std::optional<std::string> closing_txn;
  for (int64_t seq = from.row.seq + 1; seq <= chain.seq && walk.has_room(); ++seq) {
    const CheckedRow& checked = walk.row_at(chain, seq, kRowsPerChunk);
    const Row& row = checked.row;
    if (closing_txn && (closing_txn->empty() || row.txn != *closing_txn)) return;
    if (!row.moves_version()) continue;
    if (std::ranges::any_of(row.based_on, rests_on_it)) walk.meet(from, from.chain, checked);
    if (row.field == versions.field && *row.version > versions.last) closing_txn = row.txn;
  }
}

std::vector<api::Link> dependents_in(Walk& walk, const Reading& reading) {
  return walk.run([&](const Version& from) {
    const int64_t version = *from.row.version;
    // A list entry stays in its list, so a premise on any later version of the list rests on it too.
    const RowRange versions{from.row.field, version,
                            version > 0 && walk.is_append(*from.chain, from.row.field) ? INT64_MAX : version};
    meet_own_dependents(walk, from, versions);
    const auto meet = [&](const Dependency& dependency) {
      walk.meet_dependent(from, dependency.by);
      return !walk.is_truncated();
    };
    const std::string& record = from.chain->record;
    for_each_dependent(reading.store, {record, from.chain->epoch}, versions.field, versions.first, versions.last, meet);
    if (version == 0) for_each_dependent(reading.store, {record, ""}, versions.field, 0, 0, meet);
  });
}

}  // namespace

api::Dependents read_impact(Reading& reading, const api::Impact& request) {
  Walk walk(reading, request.version, request.epoch, false);
  std::vector<api::Link> dependents = dependents_in(walk, reading);
  return {walk.summary(), std::move(dependents)};
}

api::AuthorsWrites impact_of_writes(Reading& reading, const std::vector<Row>& rows) {
  Walk walk(reading, rows);
  std::vector<api::Link> writes = dependents_in(walk, reading);
  return {.writes = std::move(writes), .hidden = walk.summary().hidden, .truncated = walk.summary().truncated};
}

api::Premises read_why(Reading& reading, const api::Why& request) {
  Walk walk(reading, request.version, request.epoch, true);
  int64_t expired = 0;
  std::vector<api::Link> premises = walk.run([&](const Version& from) {
    for (const Premise& premise : from.row.based_on) {
      if (premise.is_fence() || premise.version == 0) continue;
      const StatePtr chain = premise.record.empty() ? from.chain : walk.chain_named({premise.record, premise.epoch});
      expired += chain ? 0 : 1;
      if (!chain) continue;
      const Skips& skips = chain->field(premise.field).skips;
      const int64_t newest = count_up_to(skips, premise.version);
      for (int64_t count = newest; count >= (walk.is_append(*chain, premise.field) ? 1 : newest); --count) {
        const int64_t version = version_after(skips, count);
        if (walk.has_met(*chain, premise.field, version) || !walk.has_room()) break;
        walk.meet(from, chain, walk.load(*chain, premise.field, version));
      }
    }
  });
  return {walk.summary(), std::move(premises), expired > 0 ? std::optional(expired) : std::nullopt};
}

}  // namespace kslate
