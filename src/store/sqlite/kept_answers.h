#pragma once

#include <set>
#include <variant>

#include "store/sqlite/database.h"
#include "store/sqlite/sorting_buffer.h"
#include "store/store.h"

namespace kslate::sqlite {

/// The answers kept under idempotency keys. They go to the end of `requests`, and `request_hashes` finds them by a hash
/// of their key. That index is split by day, so that it too is deleted in order.
///
/// Every method needs the writing connection to be held.
class KeptAnswers {
 public:
  explicit KeptAnswers(int64_t answers_between_sweeps) : unindexed_(answers_between_sweeps) {}

  /// Call this before any other method.
  void recover(Database& database);

  /// The newest answer under each key. One that is past its window may be left out.
  std::map<CallerKey, KeptAnswer> load(Database& database, const std::set<CallerKey>& keys, Timestamp now) const;

  /// Saves the answers in the open transaction. Call `saved` once that has committed.
  void save(Database& database, const std::map<CallerKey, KeptAnswer>& answers, int64_t head_start = 0);
  void saved();

 private:
  struct Place {
    int64_t day = 0;
    int64_t hash = 0;
    int64_t id = 0;

    auto operator<=>(const Place&) const = default;
  };
  using Unindexed = SortingBuffer<Place, std::monostate>;

  /// The ids of the answers with that day and hash.
  std::set<int64_t> ids_at(Database& database, int64_t day, int64_t hash) const;

  Unindexed unindexed_;
  int64_t last_id_ = 0;
  int64_t last_id_in_transaction_ = 0;
  /// At least the days for which there are answers.
  std::set<int64_t> days_;
};

/// Fills `request_hashes` for a store of format 1.
void index_kept_answers(Database& database);

void visit_kept_answers(Database& database, const CallerKeyPages<KeptAnswer>& visit);

/// Deletes a few answers that are past their window. True if there may be more.
bool delete_old_answers(Database& database, Timestamp now);

}  // namespace kslate::sqlite
