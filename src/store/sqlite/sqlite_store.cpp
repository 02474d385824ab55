#include "store/sqlite/sqlite_store.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <atomic>

#include "base/guarded.h"
#include "base/text.h"
#include "log/log.h"
#include "model/refusal.h"
#include "store/sqlite/chain_cache.h"
#include "store/sqlite/indexes.h"
#include "store/sqlite/kept_answers.h"
#include "store/sqlite/labelled_reads.h"
#include "store/sqlite/readers.h"
#include "store/sqlite/steady_clock.h"
#include "store/sqlite/tree.h"

namespace kslate::sqlite {
namespace {

constexpr size_t kReaders = 4;
/// A checkpoint holds up every write under way, and writes each page once however often it was logged, so few are best.
constexpr int kCheckpointPages = 10000;
/// The most rows that loading one chain replays after a crash.
constexpr int64_t kLongestReplay = 512;

Refusal unavailable(std::string_view cause) {
  return {Code::kUnavailable, fmt::format("the store failed, and nothing was written: {}", cause)};
}

bool is_saved_at_once(const ChainChange& change) {
  if (!change.before || change.fate != Fate::kLive || !change.adds_rows() || !change.erased.empty()) return true;
  if (change.after->seq / kLongestReplay != change.before->seq / kLongestReplay) return true;
  // The saved `expires_at` may lag, but must never be later than the true one.
  return change.after->expires_at.value_or(Timestamp::max()) < change.before->expires_at.value_or(Timestamp::max());
}

class SqliteStore final : public Store {
 public:
  SqliteStore(const std::filesystem::path& folder, Clock clock, bool writes, bool waits = false,
              int64_t rows_between_sweeps = kRowsBetweenSweeps)
      : clock_(clock), cache_(rows_between_sweeps), answers_(rows_between_sweeps / 8), reads_(rows_between_sweeps / 8) {
    if (writes) writer_.emplace(folder, waits);
    readers_.emplace(folder, writes ? kReaders : 1);
    readers_->use([this](Database& database) { recover(database); });
  }

  ~SqliteStore() override {
    readers_.reset();
    try {
      if (writer_ && !stopped_) settle(writer_->database());
    } catch (const std::exception& error) {
      // The next start replays the rows instead.
      kslate::log(Level::kWarning, "store_not_settled", {{"error", error.what()}});
    }
  }

  void transact(const Wanted& wanted, const std::function<Changes(Loaded)>& decide) override {
    write([&](Database& database) {
      const absl::Cleanup left = [outer = std::exchange(in_batch_of_, this)] { in_batch_of_ = outer; };
      ChainsByState chains;
      const Changes changes = decide(load(database, wanted, chains));
      // A read that fails can roll the transaction back, and a job takes that failure for its own.
      if (!database.is_in_transaction()) throw Error("a read within the batch failed", false);
      save(database, changes, chains);
    });
  }

  size_t write_lanes() const override { return 1; }

  bool may_have_answer(const CallerKey& key) override {
    // A commit shows in the tables a moment before it shows in memory.
    const Lock lock(writer_mutex_);
    return !read([&](Database& database) { return answers_.load(database, {key}, now()); }).empty();
  }

  Moment time() override { return clock_.time(); }

  void set_lead(Duration lead) override {
    write([&](Database& database) {
      clock_.set_lead(lead);
      clock_.save(database);
      database.run("COMMIT");
      clock_.saved();
    });
  }

  Origin origin() override { return origin_.get(); }

  bool replace_origin(const std::string& generation, const Origin& next) override {
    bool unchanged = false;
    write([&](Database& database) {
      unchanged = origin_.get().generation == generation;
      if (!unchanged) return;
      database.run("UPDATE origin SET content = ?, is_copy = ?", compact(to_json(next)), int64_t{next.is_copy});
      database.run("COMMIT");
      origin_.set(next);
    });
    return unchanged;
  }

  void check_ready() override {
    if (!writer_) throw unavailable("it is open for reading only");
    if (stopped_) throw unavailable("a disk sync failed earlier; check the disk and restart the gateway");
  }

  std::vector<ClassRevision> class_revisions(int64_t after_version) override {
    return read([&](Database& database) {
      std::vector<ClassRevision> entries;
      Query found = database.query(
          "SELECT version, name, revision, source, tombstone, spec FROM classes WHERE version > ? ORDER BY version",
          after_version);
      while (found.next()) {
        entries.push_back(
            {found.integer(0), found.text(1), found.integer(2), found.text(3), found.integer(4) != 0, found.text(5)});
      }
      return entries;
    });
  }

  bool add_class_revisions(const std::vector<ClassRevision>& entries, const std::function<void()>& guard) override {
    bool continues = false;
    write([&](Database& database) {
      continues = entries.front().version == catalog_version_ + 1;
      if (!continues) return;
      if (guard) guard();
      for (const ClassRevision& entry : entries) {
        database.run("INSERT INTO classes VALUES (?, ?, ?, ?, ?, ?)", entry.version, entry.name, entry.revision,
                     entry.source, int64_t{entry.tombstone}, entry.spec);
      }
      database.run("COMMIT");
      catalog_version_ = entries.back().version;
    });
    return continues;
  }

  StatePtr current(const std::string& record) override {
    if (const ChainPtr cached = cache_.find(record)) return cached->state;
    return state_of(read([&](Database& database) { return cache_.load(database, record); }));
  }

  StatePtr current_in_memory(const std::string& record) const override { return state_of(cache_.find_at_once(record)); }

  StatePtr archived(const std::string& record, const std::string& epoch) override {
    return state_of(read([&](Database& database) { return load_archived_chain(database, record, epoch); }));
  }

  std::vector<StatePtr> lives(const std::string& record) override {
    // The current chain is read first, so that a chain that retires meanwhile is not missed.
    const StatePtr live = current(record);
    std::vector<StatePtr> states = read([&](Database& database) { return load_archives(database, record); });
    if (live && (states.empty() || states.back()->epoch != live->epoch)) states.push_back(live);
    return states;
  }

  ChainPage chains(const std::string& class_name, const std::string& cursor) override {
    const auto after = cursor.empty() ? 0 : parse_integer(cursor);
    if (!after) throw foreign_cursor();
    return read([&](Database& database) {
      ChainPage page;
      const auto names = chain_names(database, class_name, *after);
      for (const auto& [id, record] : names) {
        const ChainPtr live = cache_.peek(database, id, record);
        if (const ChainPtr chain = live ? live : load_archived_chain(database, id))
          page.chains.push_back({chain->state, !live});
      }
      if (std::ssize(names) == kChainsPerPage) page.next = std::to_string(names.back().first);
      return page;
    });
  }

  std::vector<StoredRow> rows(const RecordState& chain, const RowRange& range) override {
    return read([&](Database& database) {
      const ChainPtr found = chain_of(database, chain);
      return found ? load_rows(database, *found, range) : std::vector<StoredRow>();
    });
  }

  int64_t log_end() override { return cache_.position(); }

  LogPage log(const LogRange& range) override {
    return read([&](Database& database) { return load_log(database, range); });
  }

  std::vector<int64_t> positions(const RecordState& chain, int64_t first, int64_t last) override {
    return read([&](Database& database) {
      const ChainPtr found = chain_of(database, chain);
      return found ? load_positions(database, *found, first, last) : std::vector<int64_t>(last - first + 1);
    });
  }

  std::optional<std::vector<std::string>> written_since(const std::string& class_name, int64_t position) override {
    return read([&](Database& database) { return load_written_since(database, class_name, position); });
  }

  std::optional<std::vector<std::string>> changed_elsewhere() override { return std::vector<std::string>(); }

  std::vector<Leaf> leaves(int64_t first, int64_t last) override {
    return read([&](Database& database) { return load_leaves(database, first, last); });
  }

  int64_t last_expiry(const std::string& epoch) override {
    return read([&](Database& database) {
      // In this order, so that a row which goes meanwhile is not missed.
      const int64_t kept = last_discarded_expiry(database, epoch);
      return std::max(kept, last_traced_expiry(database, epoch));
    });
  }

  int64_t tile_count() override { return read(count_tiles); }

  std::string tile(int64_t number) override {
    return read([&](Database& database) { return load_tile(database, number); });
  }

  void add_tiles(int64_t first, const std::vector<std::string>& tiles, int64_t /*log_end*/) override {
    write([&](Database& database) {
      save_tiles(database, first, tiles);
      database.run("COMMIT");
    });
  }

  std::vector<IndexHit> find(const IndexQuery& query) override {
    return read([&](Database& database) { return find_entries(database, query); });
  }

  std::vector<std::pair<std::string, Timestamp>> due_between(const std::string& class_name, const std::string& list,
                                                             Timestamp after, Timestamp until, int64_t limit) override {
    return read([&](Database& database) { return find_due(database, class_name, list, after, until, limit); });
  }

  InitialCounts count_by_initial(const std::string& class_name, const std::vector<std::string>& lists) override {
    return read([&](Database& database) { return count_entries(database, class_name, lists); });
  }

  IndexedRecord indexed(const std::string& record) override {
    // A commit shows in the table a moment before it shows in the cache.
    const Lock lock(writer_mutex_);
    return read([&](Database& database) {
      return IndexedRecord{state_of(cache_.load(database, record)), load_entries(database, record)};
    });
  }

  ReferencePage references(const std::string& cursor) override {
    return read([&](Database& database) { return load_references(database, cursor, cache_.position()); });
  }

  int64_t indexed_revision(const std::string& class_name) override {
    return read([&](Database& database) {
      return database.number("SELECT coalesce(max(revision), 1) FROM indexed WHERE class = ?", class_name);
    });
  }

  void set_indexed_revision(const std::string& class_name, int64_t revision) override {
    write([&](Database& database) {
      database.run("REPLACE INTO indexed VALUES (?, ?)", class_name, revision);
      database.run("COMMIT");
    });
  }

  std::vector<Dependency> dependents(const Dependency& after, const std::string& last_field,
                                     int64_t last_version) override {
    return read([&](Database& database) { return find_dependents(database, after, last_field, last_version); });
  }

  std::vector<Dependency> dependencies(const ChainName& by, int64_t first, int64_t last) override {
    return read([&](Database& database) { return find_dependencies(database, by, first, last); });
  }

  void scrub() override {
    write([](Database& database) {
      database.run("COMMIT");
      if (database.number("PRAGMA wal_checkpoint(TRUNCATE)") == 0) return;
      throw Refusal(Code::kUnavailable, "a backup or another reader of the store's files is holding on to old pages");
    });
  }

  void each_labelled_read(const CallerKeyPages<LabelledRead>& visit) override {
    read([&](Database& database) { reads_.visit_all(database, visit); });
  }

  void each_kept_answer(const CallerKeyPages<KeptAnswer>& visit) override {
    read([&](Database& database) { visit_kept_answers(database, visit); });
  }

  std::map<std::string, int64_t> last_versions_after(const std::string& hash) override {
    return read([&](Database& database) { return load_last_versions_after(database, hash); });
  }

  std::vector<std::string> records_read(const std::string& identity, const std::string& label, Timestamp since,
                                        int64_t limit) override {
    return read([&](Database& database) { return reads_.records_read(database, identity, label, since, limit); });
  }

  std::vector<CallerKey> reads_before(Timestamp time) override {
    return read([&](Database& database) { return reads_.before(database, time); });
  }

  std::vector<std::string> due_to_expire(size_t limit) override {
    return read([&](Database& database) {
      std::vector<std::string> records;
      Query found = database.query(
          "SELECT record FROM chains WHERE status = 'live' AND expires_at <= ? ORDER BY expires_at LIMIT ?", now(),
          static_cast<int64_t>(limit));
      while (found.next()) records.push_back(found.text(0));
      return records;
    });
  }

  bool clean() override {
    bool more = false;
    write([&](Database& database) {
      more = delete_old_answers(database, now());
      more = delete_discarded(database) || more;
      database.run("COMMIT");
    });
    return more;
  }

  bool tidy() override {
    bool more = false;
    write([&](Database& database) {
      more = reads_.tidy(database, now());
      more = cache_.tidy(database, now()) || more;
      cache_.commit(database, {}, cache_.position());
      reads_.saved();
    });
    return more;
  }

  std::map<std::string, int64_t> lapsed_leases_by_class() override {
    return read([&](Database& database) {
      std::map<std::string, int64_t> counts;
      Query found = database.query(
          "SELECT class, count(*) FROM entries INDEXED BY entries_by_due WHERE due <= ? GROUP BY class", now());
      while (found.next()) counts[found.text(0)] = found.integer(1);
      return counts;
    });
  }

 private:
  /// The chain of each state that a batch was given.
  using ChainsByState = std::map<const RecordState*, ChainPtr>;

  void recover(Database& database) {
    // This transaction stays open, since what is in memory is valid only for the snapshot from which it was recovered.
    if (!writer_) database.run("BEGIN");
    cache_.recover(database);
    catalog_version_ = database.number("SELECT max(version) FROM classes");
    if (has_format_1(database)) {
      // Only a snapshot gets here, and cannot migrate. These stand in for what the migration would make.
      database.script(
          "CREATE TEMP TABLE indexed AS SELECT DISTINCT name AS class, 0 AS revision FROM classes;"
          "CREATE TEMP TABLE dependents AS SELECT * FROM main.dependents;"
          "CREATE INDEX temp.by_row ON dependents (by_record, by_epoch, by_seq);"
          "CREATE INDEX temp.in_order ON dependents (record, epoch, field, version, by_record, by_epoch, by_seq)");
      return;
    }
    clock_.recover(database);
    answers_.recover(database);
    reads_.recover(database);
    if (Query found = database.query("SELECT content, is_copy FROM origin"); found.next())
      origin_.set(decode_origin(found.text(0), found.integer(1) != 0));
  }

  /// Saves all that is in memory, so that the next start has nothing to replay.
  void settle(Database& database) {
    database.run("BEGIN IMMEDIATE");
    answers_.save(database, {}, kWholeSweep);
    reads_.settle(database);
    cache_.settle(database);
    database.run("COMMIT");
  }

  static StatePtr state_of(const ChainPtr& chain) { return chain ? chain->state : nullptr; }

  /// The live or archived chain that the state belongs to; null if it has been deleted.
  ChainPtr chain_of(Database& database, const RecordState& state) {
    const ChainPtr live = cache_.load(database, state.record);
    return live && live->state->epoch == state.epoch ? live : load_archived_chain(database, state.record, state.epoch);
  }

  /// Runs `work` on a reader. A batch reads through the writing connection, so that no long read holds it up.
  template <class Work>
  std::invoke_result_t<Work, Database&> read(const Work& work) {
    try {
      return in_batch_of_ == this ? work(writer_->database()) : readers_->use(work);
    } catch (const Error& error) {
      throw unavailable(error.what());
    }
  }

  /// Runs `work` in a transaction, which is rolled back unless `work` commits it.
  void write(const std::function<void(Database&)>& work) {
    const Lock lock(writer_mutex_);
    check_ready();
    Database& database = writer_->database();
    const std::unique_ptr<Database, void (*)(Database*)> undo(&database, [](Database* open) { open->roll_back(); });
    try {
      database.run("BEGIN IMMEDIATE");
      work(database);
    } catch (const Error& error) {
      note_failure(database, error);
      if (!error.in_doubt) throw unavailable(error.what());
      throw Refusal(Code::kOutcomeUnknown,
                    fmt::format("the disk failed ({}); retry later with the same Idempotency-Key", error.what()));
    }
    database.roll_back();
    try {
      if (database.logged_pages() >= kCheckpointPages) database.run("PRAGMA wal_checkpoint(PASSIVE)");
    } catch (const Error& error) {
      // The commit still stands, since it is in the write-ahead log.
      note_failure(database, error);
    }
  }

  void note_failure(Database& database, const Error& error) {
    kslate::log(Level::kError, "store_failed", {{"error", error.what()}, {"writes_stopped", error.in_doubt}});
    if (!error.in_doubt) return;
    // After a failed sync the system may have dropped the pages, and would report the next sync as a success.
    stopped_ = true;
    database.keep_log_on_close();
  }

  Loaded load(Database& database, const Wanted& wanted, ChainsByState& chains) {
    Loaded loaded{.time = clock_.time(), .catalog_version = catalog_version_, .origin = origin_.get()};
    loaded.reads = reads_.load(database, wanted.reads);
    loaded.kept_answers = answers_.load(database, wanted.kept_answers, loaded.time.now);
    for (const std::string& record : wanted.records) {
      const ChainPtr chain = cache_.load(database, record);
      if (chain) {
        loaded.states.emplace_hint(loaded.states.end(), record, chain->state);
        chains.emplace(chain->state.get(), chain);
      }
      const bool goes_on = chain && chain->state->exists() && !chain->state->expired(loaded.time.now);
      if (const int64_t last = goes_on ? 0 : load_last_version(database, record); last > 0)
        loaded.last_versions.emplace(record, last);
    }
    for (const ChainName& name : wanted.archives) {
      if (const ChainPtr chain = load_archived_chain(database, name.record, name.epoch)) {
        loaded.archives.emplace(name, chain->state);
        chains.emplace(chain->state.get(), chain);
      }
    }
    return loaded;
  }

  void save(Database& database, const Changes& changes, const ChainsByState& loaded) {
    clock_.save(database);
    cache_.sweep(database, std::ssize(changes.rows) + 1);

    std::vector<std::shared_ptr<Chain>> chains;
    for (const ChainChange& change : changes.chains) {
      Chain& chain =
          *chains.emplace_back(std::make_shared<Chain>(change.before ? *loaded.at(change.before.get()) : Chain()));
      chain.state = change.after;
      if (!change.before) create_chain(database, chain);
    }
    int64_t position = cache_.position();
    for (const AddedRow& row : changes.rows)
      append_row(database, *chains[row.chain], row, changes.copied_log ? row.position : ++position);
    if (changes.copied_log) {
      for (const auto& [place, row] : changes.copied_log->expired) save_expired_row(database, place, row);
      position = changes.copied_log->end;
      use_up_positions(database, position);
    }

    std::vector<ChainCache::Update> updates;
    auto chain = chains.begin();
    for (const ChainChange& change : changes.chains) {
      for (const int64_t seq : change.erased) erase_payload(database, **chain, seq);
      const bool saved = is_saved_at_once(change);
      if (saved) save_chain(database, **chain, change.fate);
      if (!change.in_archive) updates.push_back({change.after->record, change.retires() ? nullptr : *chain, saved});
      ++chain;
    }
    save_index_changes(database, changes.index);
    save_dependency_changes(database, changes.dependencies);
    answers_.save(database, changes.kept_answers);
    reads_.save(database, changes.reads);
    save_last_versions(database, changes);
    cache_.commit(database, updates, position);
    answers_.saved();
    reads_.saved();
    clock_.saved();
  }

  /// The store in whose batch this thread is, if any.
  static inline thread_local const SqliteStore* in_batch_of_ = nullptr;

  SteadyClock clock_;
  Guarded<Origin> origin_;
  Mutex writer_mutex_;
  std::optional<WriteConnection> writer_;
  int64_t catalog_version_ = 0;
  std::atomic<bool> stopped_ = false;
  ChainCache cache_;
  KeptAnswers answers_;
  LabelledReads reads_;
  std::optional<Readers> readers_;
};

}  // namespace
}  // namespace kslate::sqlite

namespace kslate {

std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& folder, Clock clock,
                                         int64_t rows_between_sweeps) {
  return std::make_unique<sqlite::SqliteStore>(folder, clock, true, false, rows_between_sweeps);
}

std::unique_ptr<Store> await_sqlite_store(const std::filesystem::path& folder) {
  return std::make_unique<sqlite::SqliteStore>(folder, Clock(), true, true);
}

std::unique_ptr<Store> open_sqlite_snapshot(const std::filesystem::path& folder) {
  return std::make_unique<sqlite::SqliteStore>(folder, Clock(), false);
}

}  // namespace kslate
