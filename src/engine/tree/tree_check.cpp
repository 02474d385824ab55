#include "engine/tree/tree_check.h"

#include <fmt/format.h>

#include "base/text.h"
#include "engine/chains/rows.h"
#include "engine/read/audit.h"
#include "engine/tree/tree.h"
#include "rules/access.h"

namespace kslate {
namespace {

constexpr int64_t kTilesPerPage = 256;

Refusal broken_at(int64_t position, std::string_view problem, std::string_view detail) {
  Refusal refusal = history_broken(problem, fmt::format("row {} of the store {}", position, detail));
  refusal.details.add("position", position);
  return refusal;
}

/// The classes of which some revision has had expired records deleted.
std::set<std::string> classes_that_discard(ClassStore& store) {
  std::set<std::string> names;
  for (const ClassRevision& revision : store.class_revisions(0)) {
    if (is_stop(revision)) continue;
    if (const auto ttl = class_in(revision).ttl; ttl && !ttl->archive) names.insert(revision.name);
  }
  return names;
}

/// Tells rows that have expired from rows that were removed.
class ExpiryCheck {
 public:
  explicit ExpiryCheck(Store& store) : store_(store) {}

  /// Throws unless the row at `position`, which no record has any more, was due to go.
  void check(int64_t position, const Trace& trace) {
    if (trace.deletes) throw broken_at(position, "removed", "has been removed, though a deletion stays on record");
    const int64_t ended_at = ending_of(trace.epoch);
    if (ended_at == 0 || (trace.sets_expiry && position > ended_at))
      throw broken_at(position, "removed", "has been removed from its record, which had not expired");
    if (!trace.writes_field || discarding_.contains(trace.class_name)) return;
    discarding_ = classes_that_discard(store_);
    if (!discarding_.contains(trace.class_name))
      throw broken_at(position, "removed", "has been removed, though its class keeps expired records");
  }

  std::optional<Timestamp> last_due() const { return last_due_; }

 private:
  /// The position of the row that last set the chain's expiry, if that has passed; otherwise 0.
  int64_t ending_of(const std::string& epoch) {
    const auto [known, is_new] = endings_.try_emplace(epoch);
    if (!is_new) return known->second;
    ReadPool::count_work(2);
    const int64_t position = is_plain_text(epoch) ? store_.last_expiry(epoch) : 0;
    if (position < 1 || position > store_.log_end()) return 0;
    // The store only says where to look. What counts is the trace, which heads commit to.
    const Trace last = Trace::read(store_.leaves(position, position).front().trace());
    if (last.epoch != epoch || !has_expired(store_, last.expires_at)) return 0;
    last_due_ = std::max(last_due_, last.due);
    return known->second = position;
  }

  Store& store_;
  std::map<std::string, int64_t> endings_;
  std::set<std::string> discarding_;
  std::optional<Timestamp> last_due_;
};

class PageCheck {
 public:
  PageCheck(Store& store, int64_t untraced_to) : store_(store), untraced_to_(untraced_to), expiry_(store) {}

  void add(int64_t position, const Leaf& leaf) {
    if (leaf.digest.empty() && leaf.trace().empty()) {
      if (position > untraced_to_) throw broken_at(position, "removed", "is missing, and has left no trace");
    } else if (leaf.header.empty()) {
      count_expired(position, Trace::read(leaf.trace()));
    } else {
      add_row(position, leaf);
    }
  }

  /// Returns how many rows have expired, by class.
  std::map<std::string, int64_t> finish() {
    for (const auto& [name, rows] : by_chain_) {
      ReadPool::count_work(rows.size() + 2);
      ReadPool::give_way();
      const RecordState wanted{.record = name.record, .epoch = name.epoch};
      const StatePtr chain = reload(store_, wanted);
      const std::optional<int64_t> astray = chain ? first_astray(*chain, rows) : std::nullopt;
      // The chain may have expired since it was loaded.
      if (astray && reload(store_, wanted)) throw broken_at(*astray, "removed", "is no longer part of its record");
      if (chain && !astray) continue;
      for (const Row& row : rows) count_expired(row.position, Trace::read(row.trace));
    }
    return std::move(expired_);
  }

  std::optional<Timestamp> last_due() const { return expiry_.last_due(); }

 private:
  struct Row {
    int64_t position = 0;
    int64_t seq = 0;
    std::string trace;
  };

  void add_row(int64_t position, const Leaf& leaf) try {
    if (digest_of(leaf.header) != leaf.digest) throw broken_at(position, "content", "does not match its digest");
    const Json header = parse_json(leaf.header);
    by_chain_[{header.at("record").as_string(), header.at("epoch").as_string()}].push_back(
        {position, header.at("seq").as_int64(), leaf.trace()});
  } catch (const JsonError&) {
    throw broken_at(position, "content", "cannot be read");
  }

  /// The position of the first of a chain's rows to which that chain does not lead.
  std::optional<int64_t> first_astray(const RecordState& chain, const std::vector<Row>& rows) {
    const int64_t first = rows.front().seq;
    if (first < 1 || first > chain.seq) return rows.front().position;
    const std::vector<int64_t> positions =
        store_.positions(chain, first, std::min(chain.seq, first + std::ssize(rows) - 1));
    for (size_t index = 0; index < rows.size(); ++index) {
      if (index == positions.size() || positions[index] != rows[index].position) return rows[index].position;
    }
    return std::nullopt;
  }

  void count_expired(int64_t position, const Trace& trace) {
    expiry_.check(position, trace);
    ++expired_[trace.class_name];
  }

  Store& store_;
  int64_t untraced_to_;
  ExpiryCheck expiry_;
  std::map<ChainName, std::vector<Row>> by_chain_;
  std::map<std::string, int64_t> expired_;
};

}  // namespace

api::TreeVerification verify_tree(Services& services, const Pending& pending, const api::VerifyTree& request) {
  const Principal& who = pending.who();
  const CatalogPtr catalog = services.classes.catalog();
  if (!reads_some_class_whole(*catalog, who)) throw scope_denied(who, "read any class whole, which verify needs");
  // A snapshot of format 1 has no tree to check.
  if (services.store.origin().id.empty()) return {};

  Tree tree(services.store);
  const auto first = request.cursor.empty() ? 0 : parse_integer(request.cursor);
  if (!first || *first < 0 || *first > tree.full_tiles()) throw foreign_cursor();
  const int64_t saved = tree.full_tiles() - tree.unsaved_tiles();
  api::TreeVerification answer;
  PageCheck page(services.store, tree.origin().untraced_to);
  int64_t number = *first;
  for (; number < *first + kTilesPerPage && number * kTileRows < tree.size(); ++number) {
    const std::vector<Leaf> leaves = tree.leaves_of(number);
    for (int64_t position = number * kTileRows; const Leaf& leaf : leaves) page.add(++position, leaf);
    answer.rows += std::ssize(leaves);
    if (number < saved && tree.make_tile(number, leaves) != tree.tile(number)) {
      throw history_broken("tree", fmt::format("rows {} to {} of the store are not those that its tree was made from",
                                               number * kTileRows + 1, (number + 1) * kTileRows));
    }
  }
  if (number * kTileRows < tree.size()) answer.next = std::to_string(number);
  answer.expired = page.finish();
  answer.last_due = page.last_due();
  std::erase_if(answer.expired, [&](const auto& count) {
    const ClassPtr definition = catalog->find(count.first);
    return !definition || !Access(*definition, who).admitted();
  });
  return answer;
}

}  // namespace kslate
