#pragma once

#include <functional>

#include "engine/chains/index_keys.h"
#include "engine/read/filter.h"

namespace kslate {

/// Where a record stands in a search's order.
struct SearchPlace {
  std::string key;
  IndexPlace within;

  auto tied() const { return std::tie(key, within.rank, within.created_at, within.epoch); }
};

/// Finds the live records of a class that fit a filter. The index gives candidates, and each is checked against its
/// state. One list of the index gives the order, which is that of creation unless another is chosen.
class Search {
 public:
  /// `where` is null, or maps columns to conditions. Throws if the caller may not read one.
  Search(const Reading& reading, const Json& where);

  void add_condition(const std::string& name, const Json& wanted);
  /// Has the values of those fields loaded along with the records.
  void will_show(const std::vector<const Field*>& fields) { fields_.insert(fields.begin(), fields.end()); }
  /// Goes by that column, if it has an index that is complete. Records with no value come last.
  bool order_by(const Column& column, bool descending);
  /// Goes by the first indexed column whose condition is more than one value, if there is one, so that the search need
  /// look at no other records. Returns its name.
  std::string order_by_range();
  /// Keeps the records whose task may be claimed, ordered by priority, by fewest attempts and by age.
  void require_available(const Field& task);
  /// Whether the search goes through the task's queue, which also tells when tasks come on offer.
  bool has_queue() const { return task_ != nullptr && !list_.empty(); }

  bool fits(const RecordState& state) const;
  /// Calls `take` for each record that fits and comes after `place`, in order, until it returns false or `budget`
  /// records have been looked at. Returns the place from which to go on with the first record not taken; nothing at the
  /// end.
  std::optional<SearchPlace> run(const std::optional<SearchPlace>& place, int64_t budget,
                                 const std::function<bool(const StatePtr&)>& take);
  /// The records that `run` found among a queue's ready tasks, though they must wait.
  const std::vector<std::string>& misplaced() const { return misplaced_; }

  /// Whether the fields that the filter names are the same in both states.
  static bool agree(const Json& where, const RecordState& one, const RecordState& other);

 private:
  bool has_index(const Column& column) const;
  void check_enum(const Condition& condition) const;
  void add_term(const Condition& condition);
  /// The first place of a range of keys, or of all index entries with one key and rank.
  SearchPlace start_of(const indexing::KeyRange& range) const;
  /// The next index entries of the list that gives the order or, if `term` is not null, of that term's list.
  std::vector<IndexHit> scan(const SearchPlace& place, const indexing::KeyRange& range, const IndexTerm* term,
                             int64_t limit) const;
  /// False if the search must stop before this hit.
  bool offer(const IndexHit& hit, const StatePtr& state, const std::function<bool(const StatePtr&)>& take);
  /// Like `run`, for one range. Returns false if it stopped early, at `place`.
  bool run_through(const indexing::KeyRange& range, SearchPlace& place, int64_t& budget,
                   const std::function<bool(const StatePtr&)>& take);

  const Reading& reading_;
  int64_t indexed_revision_;
  std::vector<Condition> conditions_;
  /// The fields whose values the search or its caller will look at.
  std::set<const Field*> fields_;
  /// What a record's other index entries must be.
  std::vector<IndexTerm> terms_;
  /// The list that gives the order, and its ranges of keys in the order in which they are visited.
  std::string list_;
  std::vector<indexing::KeyRange> ranges_{{}};
  bool descending_ = false;
  /// The filter's bounds on the time of creation, if that gives the order.
  Timestamp created_from_;
  Timestamp created_until_ = Timestamp::max() - Duration(1);
  const Field* task_ = nullptr;
  std::vector<std::string> misplaced_;
};

}  // namespace kslate
