#pragma once

#include <map>
#include <set>

#include "store/indexes.h"
#include "store/origin.h"
#include "tree/trace.h"

namespace kslate {

/// The pseudo-record under which traces of forgotten reads are stored as labelled reads. No real record has this name.
inline constexpr std::string_view kTracesRecord = "/forgotten";

/// Names a labelled read or an idempotency key.
struct CallerKey {
  std::string record;
  std::string identity;
  /// The label, or the key.
  std::string name;

  auto operator<=>(const CallerKey&) const = default;
};

/// What a batch needs locked and loaded. The records are locked whether or not they exist. Each key's record must be
/// among them, except that traces of forgotten reads need the lock only to be changed.
struct Wanted {
  std::set<std::string> records;
  std::set<CallerKey> reads;
  std::set<CallerKey> kept_answers;
  std::set<ChainName> archives;
};

/// What the store loaded for a `Wanted`. Things that do not exist are left out.
struct Loaded {
  /// The time, read after the locks were taken.
  Moment time;
  int64_t catalog_version = 0;
  Origin origin;
  /// The last record version of each record's earlier lives. A store may leave it out for a record that has a live
  /// chain.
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
  /// The seqs of the rows, new ones included, whose payloads are to be erased.
  std::vector<int64_t> erased;
  Fate fate = Fate::kLive;
  /// The chain was already archived before this batch.
  bool in_archive = false;

  bool adds_rows() const { return !before || after->seq > before->seq; }
  bool retires() const { return fate != Fate::kLive && !in_archive; }
};

struct AddedRow {
  /// The index of the row's chain in `Changes::chains`.
  size_t chain = 0;
  /// Rises in the order in which the rows were decided.
  uint64_t turn = 0;
  StoredRow stored;
  std::string field;
  /// The version that the row gives the field, if any.
  std::optional<int64_t> version;
  /// Set only in a `CopiedLog`'s batch.
  int64_t position = 0;
};

/// For a migration, which must keep every position so that the tree stays the same. The batch's rows bring their own.
struct CopiedLog {
  /// By position.
  std::map<int64_t, ExpiredRow> expired;
  /// The log's last position once the batch is saved.
  int64_t end = 0;
};

/// Changes to index entries. A store applies them in the order of the members.
struct IndexChanges {
  /// Records whose own index entries are removed from every list.
  std::vector<std::string> cleared_records;
  /// Records whose rows' index entries are removed from every list.
  std::vector<std::string> cleared_rows;
  /// Index entries to remove, each as a subject and a list.
  std::vector<std::pair<std::string, std::string>> removed;
  /// Index entries to save. Each replaces any that its subject has in the same list.
  std::vector<IndexEntry> saved;
};

/// Changes to dependencies. A store applies them in the order of the members.
struct DependencyChanges {
  /// Chains on which all dependencies are deleted.
  std::vector<ChainName> dropped_on;
  /// Chains whose rows' own dependencies are deleted.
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
  /// Labelled reads to save. An empty one is deleted.
  std::map<CallerKey, LabelledRead> reads;
  std::map<CallerKey, KeptAnswer> kept_answers;
  /// Records' last versions, by `name_hash`. A lower version than the stored one changes nothing.
  std::map<std::string, int64_t> last_versions;
  std::optional<CopiedLog> copied_log;
};

/// Another process has held some of a transaction's locks for too long. Nothing was written.
struct RecordsLocked : Refusal {
  explicit RecordsLocked(std::set<std::string> names)
      : Refusal(Code::kUnavailable, "another client of the database has the record locked; retry"),
        records(std::move(names)) {}

  /// The records that are still locked; empty if the locks have been released since.
  std::set<std::string> records;
};

/// The part of a store that runs write transactions.
class BatchStore {
 public:
  /// Locks and loads `wanted`, calls `decide`, and commits its changes to disk, all or none, before returning. `decide`
  /// may run more than once; the last run counts.
  virtual void transact(const Wanted& wanted, const std::function<Changes(Loaded)>& decide) = 0;
  /// False only if a batch would find no answer under the key. It counts every commit of which a read has shown a part.
  virtual bool may_have_answer(const CallerKey& key) = 0;
  /// How many transactions are worth running at once.
  virtual size_t write_lanes() const = 0;
  /// Throws if the store is known not to take writes. Never blocks.
  virtual void check_ready() = 0;
  /// Makes sure, as far as the store can, that its files no longer hold any erased payload.
  virtual void scrub() = 0;

 protected:
  ~BatchStore() = default;
};

/// A hash of a record's name, which is all that a store keeps of the name once the record is deleted.
std::string name_hash(std::string_view record);

}  // namespace kslate
