#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/refusal.h"
#include "model/state.h"
#include "store/index.h"
#include "store/origin.h"

namespace kslate {

inline constexpr int64_t kChainsPerPage = 100;
/// How many scoped reads, or idempotency keys, a store lists or deletes at a time.
inline constexpr int64_t kCallerKeysPerStep = 256;

inline constexpr int64_t kLogRowsPerPage = 256;
inline constexpr size_t kLogBytesPerPage = 1 << 20;
inline constexpr int64_t kDependentsPerQuery = 500;
/// The most rows that `Store::written_since` looks through.
inline constexpr int64_t kRowsWrittenSince = 4096;
/// How many rows, or index entries, one page of `Store::references` covers.
inline constexpr int64_t kReferencesPerPage = 10000;

/// `Store::dependents` finds a request's answer under this, which is no field's name, with the request's seq as
/// version.
inline constexpr std::string_view kAnswersList = "/answers";

/// Under this it finds what rested on a row of a deleted record, with the row's seq as version.
inline constexpr std::string_view kBridgesList = "/bridges";
/// The traces of forgotten reads are scoped reads of this, which is no record's name.
inline constexpr std::string_view kTracesRecord = "/forgotten";

struct ChainName {
  std::string record;
  std::string epoch;

  auto operator<=>(const ChainName&) const = default;
};

struct RowAddress {
  ChainName chain;
  int64_t seq = 0;

  auto operator<=>(const RowAddress&) const = default;
};

/// A row of another record that has a premise on a version. If there was no record, the version's epoch is empty.
struct Dependency {
  ChainName on;
  std::string field;
  int64_t version = 0;
  RowAddress by;

  auto operator<=>(const Dependency&) const = default;
};

/// An entry in a store's append-only log of classes.
struct ClassEntry {
  /// Its place in the log, from 1.
  int64_t version = 0;
  std::string name;
  int64_t revision = 0;
  /// The policy that it came from.
  std::string source;
  bool tombstone = false;
  std::string spec;
};

/// Names a scoped read or an idempotency key.
struct CallerKey {
  std::string record;
  std::string identity;
  std::string label;

  auto operator<=>(const CallerKey&) const = default;
};

/// What a batch needs. The records are locked, whether they exist or not; each key's record is among them, but
/// for the traces of forgotten reads, which need the lock only to be changed.
struct Wanted {
  std::set<std::string> records;
  std::set<CallerKey> reads;
  std::set<CallerKey> requests;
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
  std::map<CallerKey, ScopedRead> reads;
  std::map<CallerKey, Remembered> requests;
  std::map<ChainName, StatePtr> archives;
};

struct NewRow {
  Row row;
  StoredRow stored;
};

enum class Fate { kLive, kArchived, kDiscarded };

struct ChainChange {
  /// Null for a new chain.
  StatePtr before;
  StatePtr after;
  std::vector<NewRow> rows;
  /// The seqs of rows, new ones included, whose payloads go.
  std::vector<int64_t> erased;
  Fate fate = Fate::kLive;
  /// It was an archive before this batch.
  bool in_archive = false;
  std::vector<IndexEntry> index;
  /// `index` holds all of the record's entries, and not just those that change.
  bool replaces_index = false;

  /// On discarding: `Changes::dependencies` has bridges from its rows, so the dependencies that lead to them stay.
  bool is_bridged = false;

  bool retires() const { return fate != Fate::kLive && !in_archive; }
  bool clears_index() const { return before && (retires() || replaces_index); }
};

struct Changes {
  /// In order: a record's old chain retires before its next one starts.
  std::vector<ChainChange> chains;
  /// An empty one is deleted.
  std::map<CallerKey, ScopedRead> reads;
  std::map<CallerKey, Remembered> requests;
  /// By `name_hash`. A lower version than the stored one changes nothing.
  std::map<std::string, int64_t> last_versions;
  /// Beside those of the chains' rows: the ones that lead into and out of deleted records.
  std::vector<Dependency> dependencies;
};

/// Consecutive rows of a chain: by seq or, if a field is named, the rows that set its versions, counted from 1.
struct RowRange {
  std::string field;
  int64_t first = 1;
  int64_t last = 0;
  bool newest_first = false;
  /// The store stops after the row that takes it past this.
  size_t max_bytes = 8 << 20;
};

/// A stretch of the log: all rows in the order of their commits, each with a position that is never used again.
struct LogRange {
  /// Empty for any, and then the range must run oldest first.
  std::string class_name;
  int64_t first = 1;
  int64_t last = 0;
  bool newest_first = false;
};

struct LogPage {
  std::vector<std::pair<int64_t, StoredRow>> rows;
  /// The page holds all that the range has up to this position.
  int64_t reached = 0;
};

struct ListedChain {
  StatePtr state;
  bool archived = false;
};

struct ChainPage {
  std::vector<ListedChain> chains;
  /// Empty on the last page.
  std::string next;
};

/// A record's current chain and its index entries, at one moment.
struct IndexedRecord {
  StatePtr state;
  std::vector<StoredEntry> entries;
};

struct ReferencePage {
  /// For rows, the highest seq on the page; for index entries, 0.
  std::vector<RowAddress> chains;
  /// Empty on the last page.
  std::string next;
};

/// Another process has held some of a transaction's locks for too long. Nothing was written.
struct RecordsLocked : Refusal {
  explicit RecordsLocked(std::set<std::string> names)
      : Refusal(Code::kUnavailable, "another client of the database has the record locked; retry"),
        records(std::move(names)) {}

  /// Empty if the locks have come free since.
  std::set<std::string> records;
};

/// Locks, loads and saves; never decides. Any thread may call it. A failure is a Refusal: UNAVAILABLE if nothing
/// was written, else OUTCOME_UNKNOWN.
class Store {
 public:
  virtual ~Store() = default;

  /// Loads what is wanted, and has the changes that `decide` returns on disk, all or none, before it returns.
  /// `decide` may run more than once; the last run counts.
  virtual void transact(const Wanted& wanted, const std::function<Changes(Loaded)>& decide) = 0;

  /// How many transactions it pays to have under way at once.
  virtual size_t write_lanes() const { return 1; }
  virtual Moment time() = 0;
  Timestamp now() { return time().now; }
  /// For a migration, whose deadlines are in the steady time of its source.
  virtual void set_lead(Duration lead) = 0;

  virtual Origin origin() = 0;
  /// False, with nothing changed, unless the store still has that generation.
  virtual bool replace_origin(const std::string& generation, const Origin& next) = 0;
  /// Throws if the store is known not to take writes. Never blocks.
  virtual void check_ready() = 0;

  virtual std::vector<ClassEntry> class_entries(int64_t after_version) = 0;
  /// False, with nothing added, unless the entries continue the log.
  /// A `guard` runs first, while no transaction is under way, and may throw.
  virtual bool add_class_entries(const std::vector<ClassEntry>& entries, const std::function<void()>& guard) = 0;
  /// Names of the transactions, of any process, that may have loaded older classes than the store now has.
  virtual std::set<std::string> transactions_under_way() { return {}; }

  /// The record's chain that has not been retired, though it may have expired. Null if there is none.
  virtual StatePtr current(const std::string& record) = 0;
  /// The same, or null if finding out would block.
  virtual StatePtr current_in_memory(const std::string& /*record*/) const { return nullptr; }
  /// The archive of that epoch or, if `epoch` is empty, the latest. Null if there is none.
  virtual StatePtr archived(const std::string& record, const std::string& epoch) = 0;
  /// The record's archives and its current chain, oldest first.
  virtual std::vector<StatePtr> lives(const std::string& record) = 0;
  /// A short page of the current and archived chains of one class, or of all if `class_name` is empty.
  /// They come in the order in which they began.
  virtual ChainPage chains(const std::string& class_name, const std::string& cursor) = 0;
  /// The range must lie within `chain`. Rows that the store has lost or discarded are left out.
  virtual std::vector<StoredRow> rows(const RecordState& chain, const RowRange& range) = 0;

  /// The last position. Every row committed before the call has one, and no row will get a lower one later.
  virtual int64_t log_end() = 0;
  /// The start of a range that is not empty and ends at or before `log_end`.
  virtual LogPage log(const LogRange& range) = 0;
  /// The position of each of the chain's rows from `first` to `last`; 0 for one that has none.
  virtual std::vector<int64_t> positions(const RecordState& chain, int64_t first, int64_t last) = 0;
  /// The class's records that have rows past that position; nothing if there are too many such rows to tell.
  virtual std::optional<std::vector<std::string>> written_since(const std::string& class_name, int64_t position) = 0;
  /// The records that other processes may have written since the last call; nothing if it could be any. For one thread.
  virtual std::optional<std::vector<std::string>> changed_elsewhere() = 0;

  virtual std::vector<IndexHit> find(const IndexQuery& query) = 0;
  /// The first few entries of a list that are due after `after` and by `until`, soonest first.
  virtual std::vector<std::pair<std::string, Timestamp>> due_between(const std::string& class_name,
                                                                     const std::string& list, Timestamp after,
                                                                     Timestamp until, int64_t limit) = 0;
  virtual IndexedRecord indexed(const std::string& record) = 0;
  /// The chains to which a page of the store's rows or index entries claim to belong, less the discarded ones.
  virtual ReferencePage references(const std::string& cursor) = 0;
  /// The revision of the class by which all of its records have been indexed.
  virtual int64_t indexed_revision(const std::string& class_name) = 0;
  virtual void set_indexed_revision(const std::string& class_name, int64_t revision) = 0;
  /// A page of the dependencies on `after`'s chain that come after it, up to that version of that field.
  virtual std::vector<Dependency> dependents(const Dependency& after, const std::string& last_field,
                                             int64_t last_version) = 0;
  /// The dependencies that those rows of a chain have.
  virtual std::vector<Dependency> dependencies(const ChainName& by, int64_t first, int64_t last) = 0;
  /// Made with the store. It keys the hashes of values in the index.
  virtual const std::string& secret() const = 0;
  /// Makes sure, as far as the store can, that its files no longer hold any erased payload.
  virtual void scrub() = 0;

  /// Each gives a short page, in key order; an empty one is the last.
  virtual std::map<CallerKey, ScopedRead> scoped_reads_after(const CallerKey& key) = 0;
  virtual std::map<CallerKey, Remembered> requests_after(const CallerKey& key) = 0;
  virtual std::map<std::string, int64_t> last_versions_after(const std::string& hash) = 0;

  /// Up to `limit` of the records whose scoped reads under the label were last used at or after that time.
  virtual std::vector<std::string> records_read(const std::string& identity, const std::string& label, Timestamp since,
                                                int64_t limit) = 0;
  /// A few of the scoped reads that were last used before that time.
  virtual std::vector<CallerKey> reads_before(Timestamp time) = 0;

  /// Records whose current chain may have expired. A change without rows takes one that has not off this list.
  virtual std::vector<std::string> due_to_expire(size_t limit) = 0;
  /// Deletes a little of what is no longer needed: discarded chains, and idempotency keys past their window.
  /// True if there may be more.
  virtual bool clean() = 0;
  virtual std::map<std::string, int64_t> lapsed_leases_by_class() = 0;
};

/// Visits what `Store::chains` lists, page after page.
void for_each_chain(Store& store, const std::string& class_name, const std::function<void(const ListedChain&)>& visit);

/// A batch's rows in the order in which they were decided, each with the index of its chain's change.
std::vector<std::pair<size_t, const NewRow*>> rows_in_order(const Changes& changes);

/// What `Store::dependents` finds of a row.
std::vector<Dependency> dependencies_of(const Row& row);
/// All that a batch adds.
std::vector<Dependency> dependencies_of(const Changes& changes);

/// Visits the dependencies on those versions of a field, or of every field if it is empty, until `visit` is false.
void for_each_dependent(Store& store, const ChainName& on, const std::string& field, int64_t first, int64_t last,
                        const std::function<bool(const Dependency&)>& visit);

/// What a store keeps of a record's name once the record is deleted.
std::string name_hash(std::string_view record);

Refusal foreign_cursor();
std::runtime_error newer_format_error(std::string_view place, int64_t format, int64_t newest_known);

}  // namespace kslate
