#pragma once

#include "store/postgres/connection.h"
#include "store/postgres/state_memo.h"
#include "store/steps.h"
#include "store/store.h"

namespace kslate::postgres {

inline constexpr std::string_view kLockNotAvailable = "55P03";
/// The keys of the advisory lock that every batch shares.
inline constexpr int64_t kBatchLockClass = 1802726497;
inline constexpr int64_t kBatchLockObject = 29797;

/// Tells the database's steady time. Every process that notices a step of its clock corrects the one stored lead.
class DatabaseClock {
 public:
  explicit DatabaseClock(Clock clock) : uptime_(clock.uptime) {}

  Duration uptime() const { return uptime_(); }
  /// The time in a row of `kslate.surroundings`, queried at the uptime `before`; nothing if the clock has stepped.
  std::optional<Moment> judge(const Result& surroundings, Duration before);
  /// The current time. It may have to correct the stored lead, so no transaction may be open.
  Moment time(Connection& db);

 private:
  ClockSample sample_of(const Result& surroundings, Duration before) const;

  Duration (*uptime_)();
  StepDetector steps_;
};

/// Reads a result's record, epoch and state from its first three columns.
StatePtr read_state(const Result& found, int row);

/// Reads a row from a result's first four columns: seq, header, digest and payload.
StoredRow read_row(const Result& found, int row);

/// Reads a result whose columns are record, identity, label and content.
template <class Content>
void read_by_caller(const Result& found, std::map<CallerKey, Content>& into) {
  for (int row = 0; row < found.size(); ++row) {
    into[{found.text(row, 0), found.text(row, 1), found.text(row, 2)}] =
        from_json<Content>(parse_json(found.text(row, 3)));
  }
}

/// Opens a transaction that cannot hold its locks for long if this process stalls.
Sql begin(const Connection& connection);

/// Runs a script that ends the transaction. Throws OUTCOME_UNKNOWN if it cannot tell whether that committed.
std::vector<Result> commit(Connection& connection, Sql script);

/// One batch in two round trips: lock and load, then save and commit.
/// Throws RecordsLocked rather than wait long for a lock.
void run_batch(Connection& connection, StateMemo& memo, DatabaseClock& clock, const Wanted& wanted,
               const std::function<Changes(Loaded)>& decide);

}  // namespace kslate::postgres
