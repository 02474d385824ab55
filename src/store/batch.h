#pragma once

#include <map>
#include <set>

#include "store/indexes.h"
#include "store/origin.h"

namespace kslate {

/// The traces of forgotten reads are labelled reads of this, which is no record's name.
inline constexpr std::string_view kTracesRecord = "/forgotten";

/// Names a labelled read or an idempotency key.
struct CallerKey {
  std::string record;
  std::string identity;
  /// The label, or the key.
  std::string name;

  auto operator<=>(const CallerKey&) const = default;
};

/// What a batch needs. The records are locked, whether they exist or not; each key's record is among them, but
/// for the traces of forgotten reads, which need the lock only to be changed.
struct Wanted {
  std::set<std::string> records;
  std::set<CallerKey> reads;
  std::set<CallerKey> kept_answers;
  std::set<ChainName> archives;
};

/// Those of the wanted things that exist.
struct Loaded {
  /// Taken after the locks.
  Moment time;
  int64_t catalog_version = 0;
  Origin origin;
  /// The last record version of each record's earlier lives. It may be left out while a later life goes on.
  std::map<std::string, int64_t, std::less<>> last_versions;
  std::map<std::string, StatePtr, std::less<>> states;
  std::map<CallerKey, LabelledRead> reads;
  std::map<CallerKey, KeptAnswer> kept_answers;
  std::map<ChainName, StatePtr> archives;
};

enum class Fate { kLive, kArchived, kDiscarded };

struct ChainChange {
  /// Null for a new chain.
  StatePtr before;
  StatePtr after;
  /// For a new chain: the time of its first row.
  Timestamp started_at;
  /// The seqs of rows, new ones included, whose payloads go.
  std::vector<int64_t> erased;
  Fate fate = Fate::kLive;
  /// It was an archive before this batch.
  bool in_archive = false;

  bool adds_rows() const { return !before || after->seq > before->seq; }
  bool retires() const { return fate != Fate::kLive && !in_archive; }
};

struct AddedRow {
  /// Its chain's place in `Changes::chains`.
  size_t chain = 0;
  Timestamp at;
  StoredRow stored;
  std::string field;
  /// The version that it gives the field, if any.
  std::optional<int64_t> version;
};

/// A store applies these in the order of the members.
struct IndexChanges {
  /// Records that leave every list.
  std::vector<std::string> cleared_records;
  /// Records whose rows leave every list.
  std::vector<std::string> cleared_rows;
  /// Each is a subject and a list.
  std::vector<std::pair<std::string, std::string>> removed;
  /// Each replaces its subject's entry in its list, if there is one.
  std::vector<IndexEntry> saved;
};

/// A store applies these in the order of the members.
struct DependencyChanges {
  /// The dependencies on these chains go.
  std::vector<ChainName> dropped_on;
  /// The dependencies that these chains' rows have go.
  std::vector<ChainName> dropped_by;
  std::vector<Dependency> added;
};

/// All that a batch changes, spelled out, so that a store has nothing to work out.
struct Changes {
  /// In order: a record's old chain retires before its next one starts.
  std::vector<ChainChange> chains;
  /// In the order in which they join the log.
  std::vector<AddedRow> rows;
  IndexChanges index;
  DependencyChanges dependencies;
  /// An empty one is deleted.
  std::map<CallerKey, LabelledRead> reads;
  std::map<CallerKey, KeptAnswer> kept_answers;
  /// By `name_hash`. A lower version than the stored one changes nothing.
  std::map<std::string, int64_t> last_versions;
};

/// Another process has held some of a transaction's locks for too long. Nothing was written.
struct RecordsLocked : Refusal {
  explicit RecordsLocked(std::set<std::string> names)
      : Refusal(Code::kUnavailable, "another client of the database has the record locked; retry"),
        records(std::move(names)) {}

  /// Empty if the locks have come free since.
  std::set<std::string> records;
};

/// Locks, loads and saves.
class BatchStore {
 public:
  /// Loads what is wanted, and has the changes that `decide` returns on disk, all or none, before it returns.
  /// `decide` may run more than once; the last run counts.
  virtual void transact(const Wanted& wanted, const std::function<Changes(Loaded)>& decide) = 0;
  /// How many transactions it pays to have under way at once.
  virtual size_t write_lanes() const { return 1; }
  /// Throws if the store is known not to take writes. Never blocks.
  virtual void check_ready() = 0;
  /// Makes sure, as far as the store can, that its files no longer hold any erased payload.
  virtual void scrub() = 0;

 protected:
  ~BatchStore() = default;
};

/// What a store keeps of a record's name once the record is deleted.
std::string name_hash(std::string_view record);

}  // namespace kslate
