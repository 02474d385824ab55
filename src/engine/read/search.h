#pragma once

#include <functional>

#include "api/reads.h"
#include "engine/read/reading.h"
#include "rules/queue.h"

namespace kslate {

/// Finds the live records of a class that fit a filter. The index gives candidates, and each is checked against its
/// state.
class Search {
 public:
  static inline const IndexPlace kStart{.rank = 0, .created_at = Timestamp(Duration(-1))};

  /// `where` is null, or maps fields to the scalars that they must equal. Throws if the caller may not read one.
  Search(const Reading& reading, const Json& where);

  /// Keeps the records whose task is in that state.
  void require_task(const Field& task, TaskState state);
  /// Keeps the records whose task may be claimed, ordered by fewest attempts and then by age.
  void require_available(const Field& task);
  void resume_after(const std::string& cursor);
  /// The position that `run` has reached, from which another search can continue.
  IndexPlace& place() { return place_; }
  /// Whether the search uses the task's queue, which also tells when leases run out.
  bool has_queue() const { return !terms_.empty() && terms_.front().list == queue_; }
  bool fits(const RecordState& state) const;

  /// Calls `take` for each record that fits, oldest first, until it returns false or `budget` records have been looked
  /// at. Returns a cursor that resumes at the first record not taken; it is empty at the end.
  std::string run(int64_t budget, const std::function<bool(const StatePtr&)>& take);

  /// Whether the fields that the filter names are the same in both states.
  static bool agree(const Json& where, const RecordState& one, const RecordState& other);

 private:
  bool has_index(const Field& field) const { return field.is_indexed() && field.indexed_since <= indexed_revision_; }
  void check_wanted(const Field& field, const Json& value) const;
  /// The next index entries of one term, each tested against the other terms.
  std::vector<IndexHit> scan(size_t term, int64_t limit) const;
  /// Moves on to the queue's next number of attempts. False if there is none.
  bool next_rank();

  const Reading& reading_;
  int64_t indexed_revision_;
  Json::Object conditions_;
  std::function<bool(const RecordState&)> task_fits_;
  /// What a record's index entries must be. The task's queue, if it is used, comes first.
  std::vector<IndexTerm> terms_;
  std::string queue_ = "/none";
  int64_t rank_below_ = INT64_MAX;
  IndexPlace place_ = kStart;
};

api::Records list_records(Reading& reading, const api::ListRecords& request);

}  // namespace kslate
