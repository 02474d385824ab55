#include "store/postgres/postgres_store.h"

#include <thread>

#include "base/guarded.h"
#include "base/text.h"
#include "model/limits.h"
#include "model/refusal.h"
#include "store/postgres/feed.h"
#include "store/postgres/indexes.h"
#include "store/postgres/pool.h"
#include "store/postgres/schema.h"
#include "store/postgres/transaction.h"
#include "store/postgres/tree.h"

namespace kslate::postgres {
namespace {

constexpr int64_t kReportedRows = 10000;
constexpr size_t kStatesPerQuery = 32;
constexpr int64_t kSmallRowBytes = 8 << 10;
constexpr std::string_view kUniqueViolation = "23505";
/// New batches queue behind a wait for the exclusive batch lock, so that wait is kept short and retried.
constexpr int kExclusionAttempts = 10;
constexpr std::chrono::milliseconds kExclusionPause{800};

class PostgresStore final : public Store {
 public:
  PostgresStore(const std::string& url, Clock clock)
      : pool_(url, [this](Connection& db) { check_nothing_is_lost(db); }), clock_(clock) {
    // Takes a first reading of the clock, against which later steps are detected.
    PostgresStore::time();
  }

  void transact(const Wanted& wanted, const std::function<Changes(Loaded)>& decide) override {
    std::optional<Acknowledged> newest;
    const auto decide_and_note = [&](Loaded loaded) {
      const std::string generation = loaded.origin.generation;
      Changes changes = decide(std::move(loaded));
      newest.reset();
      for (const ChainChange& change : changes.chains) {
        if (change.fate == Fate::kLive && change.adds_rows()) newest = {change.after, generation};
      }
      return changes;
    };
    pool_.use([&](Connection& db) { run_batch(db, memo_, clock_, wanted, decide_and_note); });
    if (newest) acknowledged_.set(std::move(*newest));
  }

  bool may_have_answer(const CallerKey& key) override {
    return query("SELECT FROM kslate.requests WHERE record = {} AND identity = {} AND label = {}", key.record,
                 key.identity, key.name)
               .size() > 0;
  }

  /// While the database works on one batch, the gateway decides another.
  size_t write_lanes() const override { return 3; }

  Moment time() override {
    return with_connection([&](Connection& db) { return clock_.time(db); });
  }

  void set_lead(Duration lead) override { query("UPDATE kslate.origin SET lead = {} RETURNING 1", lead.count()); }

  Origin origin() override {
    const Result found =
        query("SELECT content, (objects <> kslate.objects() OR server <> kslate.server())::int FROM kslate.origin");
    Origin origin = decode_origin(found.text(0, 0), found.integer(0, 1) != 0);
    // A dump gives each table its key once that table is loaded.
    const auto tables_without_key = [&] {
      return query(
                 "SELECT FROM pg_class WHERE relnamespace = 'kslate'::regnamespace AND relkind = 'r' "
                 "AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)")
          .size();
    };
    if (origin.is_copy && tables_without_key() > 0)
      throw Refusal(Code::kUnavailable, "a dump is still being loaded into the database");
    return origin;
  }

  bool replace_origin(const std::string& generation, const Origin& next) override {
    return with_connection([&](Connection& db) {
      Sql script = begin(db);
      script.then(
          db.sql("UPDATE kslate.origin SET content = {}, objects = {}, server = kslate.server() "
                 "WHERE coalesce(content::json ->> 'generation', '') = {} RETURNING 1",
                 compact(to_json(next)), db.sql(next.is_copy ? "''" : "kslate.objects()"), generation));
      return commit(db, script).back().size() == 1;
    });
  }

  void check_ready() override {
    if (!pool_.healthy()) throw Refusal(Code::kUnavailable, "the database is unavailable");
  }

  std::vector<ClassRevision> class_revisions(int64_t after_version) override {
    const Result found = query(
        "SELECT version, name, revision, source, tombstone::int, spec FROM kslate.classes WHERE version > {} ORDER BY "
        "version",
        after_version);
    return found.each([&](int row) {
      return ClassRevision{found.integer(row, 0), found.text(row, 1),         found.integer(row, 2),
                           found.text(row, 3),    found.integer(row, 4) != 0, found.text(row, 5)};
    });
  }

  bool add_class_revisions(const std::vector<ClassRevision>& entries, const std::function<void()>& guard) override {
    bool added = false;
    pool_.use([&](Connection& db) {
      Sql tuples;
      for (const ClassRevision& entry : entries) {
        tuples.add(db.sql("({},{},{},{},{},{})", entry.version, entry.name, entry.revision, entry.source,
                          entry.tombstone ? "true" : "false", entry.spec));
      }
      Sql script;
      if (guard) {
        shut_out_batches(db);
        guard();
      } else {
        script = begin(db);
      }
      script.then(
          db.sql("INSERT INTO kslate.classes (version, name, revision, source, tombstone, spec) VALUES {}", tuples));
      try {
        commit(db, script);
        added = true;
      } catch (const Error& error) {
        if (error.sqlstate != kUniqueViolation) throw;
      }
    });
    return added;
  }

  std::set<std::string> transactions_under_way() override {
    const Result found = query(
        "SELECT virtualtransaction FROM pg_locks WHERE locktype = 'advisory' AND classid = {} AND objid = {} "
        "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
        kBatchLockClass, kBatchLockObject);
    const std::vector<std::string> names = found.each([&](int row) { return found.text(row, 0); });
    return {names.begin(), names.end()};
  }

  std::vector<StatePtr> lives(const std::string& record) override {
    const Result found = query(
        "SELECT record, epoch, state, 0, started_at FROM kslate.retired WHERE record = {0} AND archived UNION ALL "
        "SELECT record, epoch, state, 1, started_at FROM kslate.records WHERE record = {0} ORDER BY 4, 5",
        record);
    return found.each([&](int row) { return read_state(found, row); });
  }

  StatePtr current(const std::string& record) override {
    return only_state(query("SELECT record, epoch, state FROM kslate.records WHERE record = {}", record));
  }

  std::vector<StatePtr> current_of_first(std::span<const std::string> records) override {
    records = records.first(std::min(records.size(), kStatesPerQuery));
    std::vector<StatePtr> states(records.size());
    pool_.use([&](Connection& db) {
      Sql names;
      for (const std::string& record : records) names.add(db.sql("{}", record));
      const Result found = db.query(
          "SELECT record, epoch, state, place FROM unnest(ARRAY[{}]) WITH ORDINALITY AS wanted (name, place),"
          " LATERAL (SELECT * FROM kslate.records WHERE record = name COLLATE \"C\" LIMIT 1) AS stored",
          names);
      for (int row = 0; row < found.size(); ++row)
        states.at(found.integer(row, 3) - 1) = memo_.decode(found.text(row, 0), found.text(row, 1), found.text(row, 2));
    });
    return states;
  }

  StatePtr archived(const std::string& record, const std::string& epoch) override {
    return only_state(
        query("SELECT record, epoch, state FROM kslate.retired WHERE record = {} AND archived AND {} IN ('', epoch) "
              "ORDER BY started_at DESC LIMIT 1",
              record, epoch));
  }

  ChainPage chains(const std::string& class_name, const std::string& cursor) override {
    // A cursor is the start and the epoch of the last chain. It names no record, since callers see it.
    const size_t dot = cursor.find('.');
    const auto start = cursor.empty() ? 0 : parse_integer(cursor.substr(0, dot));
    if (!start || !is_plain_text(cursor)) throw foreign_cursor();
    const Result found = query(
        "SELECT * FROM ("
        "(SELECT record, epoch, state, started_at, 0 FROM kslate.records WHERE (started_at, epoch) > ({0}, {1}) "
        " AND starts_with(record, {2}) ORDER BY started_at, epoch LIMIT {3}) UNION ALL "
        "(SELECT record, epoch, state, started_at, 1 FROM kslate.retired WHERE (started_at, epoch) > ({0}, {1}) "
        " AND starts_with(record, {2}) AND archived ORDER BY started_at, epoch LIMIT {3})"
        ") AS chains ORDER BY started_at, epoch LIMIT {3}",
        *start, cursor.substr(dot + 1), class_name.empty() ? "" : class_name + '/', kChainsPerPage);
    ChainPage page{
        found.each([&](int row) { return ListedChain{read_state(found, row), found.integer(row, 4) != 0}; })};
    const int last = found.size() - 1;
    if (found.size() == kChainsPerPage) page.next = fmt::format("{}.{}", found.text(last, 3), found.text(last, 1));
    return page;
  }

  std::vector<StoredRow> rows(const RecordState& chain, const RowRange& range) override {
    std::vector<StoredRow> rows;
    pool_.use([&](Connection& db) {
      const bool by_seq = range.field.empty();
      const Sql number = db.sql(by_seq ? "seq" : "version");
      const Skips& skips = chain.field(range.field).skips;
      const Result found = db.query(
          "SELECT seq, header, digest, payload FROM ("
          " SELECT *, sum(octet_length(header) + coalesce(octet_length(payload), 0)) OVER ("
          "  ORDER BY {0} {1} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before"
          " FROM kslate.rows WHERE record = {2} AND epoch = {3} {4} AND {0} BETWEEN {5} AND {6}"
          ") AS range WHERE coalesce(bytes_before, 0) <= {7} ORDER BY {0} {1}",
          number, db.sql(range.newest_first ? "DESC" : "ASC"), chain.record, chain.epoch,
          by_seq ? Sql() : db.sql("AND field = {}", range.field), version_after(skips, range.first),
          version_after(skips, range.last), static_cast<int64_t>(range.max_bytes));
      rows = found.each([&](int row) { return read_row(found, row); });
    });
    return rows;
  }

  std::vector<StoredRow> small_rows(std::span<const RowAddress> addresses) override {
    return with_connection([&](Connection& db) {
      Sql tuples;
      for (const auto& [chain, seq] : addresses) tuples.add(db.sql("({},{},{})", chain.record, chain.epoch, seq));
      const Result found = db.query(
          "SELECT seq, header, digest, payload FROM (VALUES {}) AS wanted (name, life, number), LATERAL ("
          " SELECT * FROM kslate.rows WHERE record = name COLLATE \"C\" AND epoch = life COLLATE \"C\" AND seq = number"
          " AND octet_length(header) + octet_length(payload) <= {} LIMIT 1) AS stored",
          tuples, kSmallRowBytes);
      return found.each([&](int row) { return read_row(found, row); });
    });
  }

  int64_t log_end() override { return with_connection(number_feed); }

  LogPage log(const LogRange& range) override {
    return with_connection([&](Connection& db) { return read_feed(db, range); });
  }

  std::vector<int64_t> positions(const RecordState& chain, int64_t first, int64_t last) override {
    return with_connection([&](Connection& db) { return positions_in_feed(db, chain, first, last); });
  }

  std::optional<std::vector<std::string>> written_since(const std::string& class_name, int64_t position) override {
    return with_connection([&](Connection& db) { return written_in_feed(db, class_name, position); });
  }

  std::optional<std::vector<std::string>> changed_elsewhere() override {
    const int64_t end = log_end();
    std::optional<std::vector<std::string>> records;
    if (reported_ == end) {
      records.emplace();
    } else if (reported_ && end - *reported_ <= kReportedRows) {
      records = with_connection([&](Connection& db) { return records_in_feed(db, *reported_, end); });
    }
    reported_ = end;
    return records;
  }

  std::vector<Leaf> leaves(int64_t first, int64_t last) override {
    return with_connection([&](Connection& db) { return load_leaves(db, first, last); });
  }

  int64_t last_expiry(const std::string& epoch) override {
    return with_connection([&](Connection& db) { return find_last_expiry(db, epoch); });
  }

  int64_t tile_count() override { return query("SELECT coalesce(max(number) + 1, 0) FROM kslate.tiles").integer(0, 0); }

  std::string tile(int64_t number) override {
    return query("SELECT coalesce(max(hashes), '') FROM kslate.tiles WHERE number = {}", number).text(0, 0);
  }

  void add_tiles(int64_t first, const std::vector<std::string>& tiles, int64_t log_end) override {
    pool_.use([&](Connection& db) { save_tiles(db, first, tiles, log_end); });
  }

  std::vector<IndexHit> find(const IndexQuery& wanted) override {
    return with_connection([&](Connection& db) { return find_entries(db, wanted); });
  }

  std::vector<std::pair<std::string, Timestamp>> due_between(const std::string& class_name, const std::string& list,
                                                             Timestamp after, Timestamp until, int64_t limit) override {
    return with_connection([&](Connection& db) { return find_due(db, class_name, list, after, until, limit); });
  }

  InitialCounts count_by_initial(const std::string& class_name, const std::vector<std::string>& lists) override {
    const Result found = with_connection([&](Connection& db) {
      Sql names;
      for (const std::string& list : lists) names.add(db.sql("{}", list));
      return db.query(
          "SELECT list, left(key, 1), count(*) FROM kslate.entries WHERE class = {} AND list IN ({}) GROUP BY 1, 2",
          class_name, names);
    });
    InitialCounts counts;
    for (int row = 0; row < found.size(); ++row)
      counts[found.text(row, 0)][found.text(row, 1).at(0)] = found.integer(row, 2);
    return counts;
  }

  IndexedRecord indexed(const std::string& record) override {
    return with_connection([&](Connection& db) { return load_indexed(db, record); });
  }

  ReferencePage references(const std::string& cursor) override {
    return with_connection([&](Connection& db) { return load_references(db, cursor); });
  }

  int64_t indexed_revision(const std::string& class_name) override {
    return query("SELECT coalesce(max(revision), 1) FROM kslate.indexed WHERE class = {}", class_name).integer(0, 0);
  }

  void set_indexed_revision(const std::string& class_name, int64_t revision) override {
    query(
        "INSERT INTO kslate.indexed VALUES ({}, {}) ON CONFLICT (class) DO UPDATE "
        "SET revision = greatest(indexed.revision, excluded.revision) RETURNING 1",
        class_name, revision);
  }

  std::vector<Dependency> dependents(const Dependency& after, const std::string& last_field,
                                     int64_t last_version) override {
    return with_connection([&](Connection& db) { return find_dependents(db, after, last_field, last_version); });
  }

  std::vector<Dependency> dependencies(const ChainName& by, int64_t first, int64_t last) override {
    return with_connection([&](Connection& db) { return find_dependencies(db, by, first, last); });
  }

  /// Does nothing: a client cannot erase what dead rows, the WAL and backups keep.
  void scrub() override {}

  void each_labelled_read(const CallerKeyPages<LabelledRead>& visit) override { visit_pages("scoped_reads", visit); }

  void each_kept_answer(const CallerKeyPages<KeptAnswer>& visit) override { visit_pages("requests", visit); }

  std::map<std::string, int64_t> last_versions_after(const std::string& hash) override {
    const Result found =
        query("SELECT name_hash, version FROM kslate.last_versions WHERE name_hash > {} ORDER BY 1 LIMIT {}", hash,
              kCallerKeysPerStep);
    std::map<std::string, int64_t> page;
    for (int row = 0; row < found.size(); ++row) page[found.text(row, 0)] = found.integer(row, 1);
    return page;
  }

  std::vector<std::string> records_read(const std::string& identity, const std::string& label, Timestamp since,
                                        int64_t limit) override {
    const Result found =
        query("SELECT record FROM kslate.scoped_reads WHERE identity = {} AND label = {} AND at >= {} LIMIT {}",
              identity, label, since, limit);
    return found.each([&](int row) { return found.text(row, 0); });
  }

  std::vector<CallerKey> reads_before(Timestamp time) override {
    const Result found =
        query("SELECT record, identity, label FROM kslate.scoped_reads WHERE at < {} ORDER BY at LIMIT {}", time,
              kCallerKeysPerStep);
    return found.each([&](int row) { return CallerKey{found.text(row, 0), found.text(row, 1), found.text(row, 2)}; });
  }

  std::vector<std::string> due_to_expire(size_t limit) override {
    const Result found = query("SELECT record FROM kslate.records WHERE expires_at <= {} ORDER BY expires_at LIMIT {}",
                               now(), static_cast<int64_t>(limit));
    return found.each([&](int row) { return found.text(row, 0); });
  }

  bool clean() override {
    const Timestamp moment = now();
    bool more = false;
    // Workers skip what another has locked. Each statement is a transaction of its own, and is safe to run twice.
    pool_.use([&](Connection& db) {
      const int requests =
          db.query(
                "DELETE FROM kslate.requests WHERE (record, identity, label) IN (SELECT record, identity, label "
                "FROM kslate.requests WHERE at < {} LIMIT {} FOR UPDATE SKIP LOCKED) RETURNING 1",
                moment - limits::kIdempotencyWindow, kCallerKeysPerStep)
              .size();
      // Numbers the feed now, so that its next reader does not meet a backlog.
      number_feed(db);
      more = delete_discarded(db) || requests == kCallerKeysPerStep;
    });
    return more;
  }

  std::map<std::string, int64_t> lapsed_leases_by_class() override {
    const Result found =
        query("SELECT split_part(record, '/', 1), count(*) FROM kslate.entries WHERE due <= {} GROUP BY 1", now());
    std::map<std::string, int64_t> counts;
    for (int row = 0; row < found.size(); ++row) counts[found.text(row, 0)] = found.integer(row, 1);
    return counts;
  }

 private:
  /// A chain as this process last committed it.
  struct Acknowledged {
    StatePtr chain;
    std::string generation;
  };

  /// A server that lacks a commit which this process has seen is a standby that lagged, or was recovered to an earlier
  /// time. That is a restore that nobody declared, so the store is marked as a copy.
  void check_nothing_is_lost(Connection& db) const {
    const auto [chain, generation] = acknowledged_.get();
    if (!chain) return;
    db.run(
        db.sql("UPDATE kslate.origin SET objects = '' WHERE coalesce(content::json ->> 'generation', '') = {} "
               "AND extract(epoch FROM clock_timestamp()) * 1000000 + lead < {} AND NOT EXISTS ("
               " SELECT FROM kslate.rows WHERE record = {} AND epoch = {} AND seq = {} AND digest = {})"
               " AND NOT EXISTS (SELECT FROM kslate.last_versions WHERE name_hash = {} AND version >= {})",
               generation, chain->expires_at.value_or(Timestamp::max()), chain->record, chain->epoch, chain->seq,
               chain->head, name_hash(chain->record), std::max<int64_t>(1, chain->record_version)));
  }

  template <class Work>
  std::invoke_result_t<Work, Connection&> with_connection(Work work) {
    std::optional<std::invoke_result_t<Work, Connection&>> result;
    pool_.use([&](Connection& db) { result = work(db); });
    return std::move(*result);
  }

  template <class... Values>
  Result query(std::string_view pattern, const Values&... values) {
    return with_connection([&](Connection& db) { return db.query(pattern, values...); });
  }

  template <class Content>
  void visit_pages(std::string_view table, const CallerKeyPages<Content>& visit) {
    for (CallerKey last;;) {
      std::map<CallerKey, Content> page;
      pool_.use([&](Connection& db) {
        read_by_caller(
            db.query("SELECT record, identity, label, content FROM kslate.{} "
                     "WHERE (record, identity, label) > ({}, {}, {}) ORDER BY record, identity, label LIMIT {}",
                     db.sql(table), last.record, last.identity, last.name, kCallerKeysPerStep),
            page);
      });
      if (page.empty()) return;
      visit(page);
      last = page.rbegin()->first;
    }
  }

  /// Opens a transaction during which no batch is under way.
  static void shut_out_batches(Connection& db) {
    Sql script = begin(db);
    script.then(db.sql("SET LOCAL lock_timeout = '200ms'; SELECT pg_advisory_xact_lock({}, {})", kBatchLockClass,
                       kBatchLockObject));
    for (int attempt = 0; attempt < kExclusionAttempts; ++attempt) {
      try {
        db.run(script);
        return;
      } catch (const Error& error) {
        if (error.sqlstate != kLockNotAvailable) throw;
      }
      db.run(db.sql("ROLLBACK"));
      std::this_thread::sleep_for(kExclusionPause);
    }
    throw Refusal(Code::kUnavailable, "a write under the old class has yet to end");
  }

  static StatePtr only_state(const Result& found) { return found.size() == 0 ? nullptr : read_state(found, 0); }

  Guarded<Acknowledged> acknowledged_;
  Pool pool_;
  DatabaseClock clock_;
  StateMemo memo_;
  /// The log position up to which `changed_elsewhere` has reported.
  std::optional<int64_t> reported_;
};

}  // namespace
}  // namespace kslate::postgres

namespace kslate {

std::unique_ptr<Store> open_postgres_store(const std::string& url, bool create, Clock clock) {
  postgres::check_url(url);
  try {
    postgres::Connection connection(url);
    postgres::prepare_schema(connection, create);
    return std::make_unique<postgres::PostgresStore>(url, clock);
  } catch (const postgres::Error& error) {
    throw std::runtime_error(fmt::format("cannot open the PostgreSQL store: {}", error.what()));
  }
}

}  // namespace kslate
