#include "store/postgres/transaction.h"

#include "log/log.h"
#include "model/names.h"
#include "model/refusal.h"
#include "store/postgres/columns.h"
#include "store/postgres/tree.h"

namespace kslate::postgres {
namespace {

constexpr std::string_view kCompletionUnknown = "40003";

/// When each locked record's current chain began, by record.
using StartTimes = std::map<std::string, Timestamp>;

Sql select_by_caller(const Connection& db, std::string_view table, const std::set<CallerKey>& keys) {
  Sql tuples;
  for (const CallerKey& key : keys) tuples.add(db.sql("({},{},{})", key.record, key.identity, key.name));
  return db.sql("SELECT record, identity, label, content FROM kslate.{} WHERE (record, identity, label) IN (VALUES {})",
                db.sql(table), tuples);
}

/// The set is sorted, so all gateways lock in one order.
Sql record_list(const Connection& db, const Wanted& wanted) {
  Columns<1> records;
  for (const std::string& record : wanted.records) records.add(record);
  return records.arguments(db);
}

/// Runs a script that takes locks. If it cannot get them, rolls back and throws RecordsLocked.
std::vector<Result> run_locking(Connection& db, const Sql& script, const Wanted& wanted) {
  try {
    return db.run(script);
  } catch (const Error& error) {
    if (error.sqlstate != kLockNotAvailable) throw;
  }
  const Result found = db.query("ROLLBACK; BEGIN; SELECT kslate.locked_records({}); ROLLBACK", record_list(db, wanted));
  const std::vector<std::string> names = found.each([&](int row) { return found.text(row, 0); });
  throw RecordsLocked({names.begin(), names.end()});
}

bool are_all_live(const Wanted& wanted, const Loaded& loaded) {
  return loaded.states.size() == wanted.records.size() && std::ranges::all_of(loaded.states, [&](const auto& entry) {
           return entry.second->exists() && !entry.second->expired(loaded.time.now);
         });
}

/// Begins the transaction, locks the records and loads what is wanted. Returns nothing if the database's clock has
/// stepped, or the records were wrongly expected to be live.
std::optional<Loaded> lock_and_load(Connection& db, const StateMemo& memo, DatabaseClock& clock, const Wanted& wanted,
                                    bool expects_live, StartTimes& started) {
  started.clear();
  Sql script = begin(db);
  Sql arguments = record_list(db, wanted);
  arguments.add(db.sql(expects_live ? "true" : "false"));
  script.call("* FROM kslate.lock_batch", arguments);
  script.then(db.sql("SELECT * FROM kslate.surroundings()"));
  if (!wanted.reads.empty()) script.then(select_by_caller(db, "scoped_reads", wanted.reads));
  if (!wanted.kept_answers.empty()) script.then(select_by_caller(db, "requests", wanted.kept_answers));

  Sql archives;
  for (const ChainName& name : wanted.archives) archives.add(db.sql("({},{})", name.record, name.epoch));
  if (!archives.empty()) {
    script.then(db.sql(
        "SELECT record, epoch, state FROM kslate.retired WHERE archived AND (record, epoch) IN (VALUES {})", archives));
  }

  const Duration before = clock.uptime();
  const std::vector<Result> results = run_locking(db, script, wanted);
  // The first result is `begin`'s.
  auto next = results.begin() + 1;
  const Result& states = *next++;

  const Result& surroundings = *next++;
  const std::optional<Moment> time = clock.judge(surroundings, before);
  if (!time) return std::nullopt;
  Loaded loaded{.time = *time,
                .catalog_version = surroundings.integer(0, 2),
                .origin = decode_origin(surroundings.text(0, 3), surroundings.integer(0, 4) != 0)};
  for (int row = 0; row < states.size(); ++row) {
    const std::string record = states.text(row, 0);
    if (!states.is_null(row, 4)) loaded.last_versions.emplace(record, states.integer(row, 4));
    if (states.is_null(row, 2)) continue;
    loaded.states.emplace(record, memo.decode(record, states.text(row, 1), states.text(row, 2)));
    started.emplace(record, Duration(states.integer(row, 3)));
  }
  if (expects_live && !are_all_live(wanted, loaded)) return std::nullopt;
  if (!wanted.reads.empty()) read_by_caller(*next++, loaded.reads);
  if (!wanted.kept_answers.empty()) read_by_caller(*next++, loaded.kept_answers);
  for (int row = 0; !archives.empty() && row < next->size(); ++row) {
    loaded.archives[{next->text(row, 0), next->text(row, 1)}] = read_state(*next, row);
  }
  return loaded;
}

/// Turns a batch's changes into one bulk statement for each table.
class SaveScript {
 public:
  SaveScript(const Connection& db, StateMemo& memo, const Wanted& wanted, StartTimes started)
      : db_(db), memo_(memo), wanted_(wanted), started_(std::move(started)) {}

  Sql of(const Changes& changes) {
    for (const ChainChange& change : changes.chains) add(change);
    Sql vacant;
    for (const std::string& record : wanted_.records) {
      if (!started_.contains(record)) vacant.add(db_.sql("{}", record));
    }
    Sql reads;
    Sql forgotten;
    for (const auto& [key, seen] : changes.reads) {
      if (seen.empty()) {
        forgotten.add(db_.sql("({},{},{})", key.record, key.identity, key.name));
      } else {
        reads.add(by_caller(key, seen.last_used_at(), to_json(seen)));
      }
    }
    Sql last_versions;
    for (const auto& [hash, version] : changes.last_versions) last_versions.add(db_.sql("({},{})", hash, version));
    Sql requests;
    for (const auto& [key, request] : changes.kept_answers) requests.add(by_caller(key, request.at, to_json(request)));

    save_rows(changes);
    then("UPDATE kslate.rows SET payload = NULL WHERE (record, epoch, seq) IN (VALUES {})", erased_);
    then(
        "INSERT INTO kslate.retired (record, epoch, started_at, archived, state) VALUES {} ON CONFLICT (record, epoch) "
        "DO UPDATE SET state = excluded.state",
        retired_);
    script_.call("kslate.save_states", live_.arguments(db_));
    then("UPDATE kslate.records SET expires_at = NULL WHERE record IN ({})", unreadable_);
    then("DELETE FROM kslate.records WHERE record IN ({})", vacant);
    save_index_changes(changes.index);
    save_dependency_changes(changes.dependencies);
    then(
        "INSERT INTO kslate.last_versions VALUES {} ON CONFLICT (name_hash) "
        "DO UPDATE SET version = greatest(last_versions.version, excluded.version)",
        last_versions);
    then("DELETE FROM kslate.scoped_reads WHERE (record, identity, label) IN (VALUES {})", forgotten);
    replace_by_caller("scoped_reads", reads);
    replace_by_caller("requests", requests);
    return std::move(script_);
  }

 private:
  static const RecordState& chain_of(const Changes& changes, const AddedRow& row) {
    return *changes.chains[row.chain].after;
  }

  void add_rows(const Changes& changes, std::span<const AddedRow> rows) {
    std::map<std::string_view, Columns<8>> by_class;
    for (const AddedRow& row : rows) {
      const RecordState& state = chain_of(changes, row);
      by_class[class_of(state.record)].add(state.record, state.epoch, row.stored.seq, row.field, row.version,
                                           row.stored.header, row.stored.digest, row.stored.payload);
    }
    for (const auto& [name, columns] : by_class) script_.call("kslate.add_rows", columns.arguments(db_));
  }

  void save_rows(const Changes& changes) {
    if (!changes.copied_log) return add_rows(changes, changes.rows);
    // An entry of the feed has rows of one class, at consecutive positions.
    const auto ends_entry = [&](const AddedRow& row, const AddedRow& next) {
      return next.position != row.position + 1 ||
             class_of(chain_of(changes, next).record) != class_of(chain_of(changes, row).record);
    };
    for (auto first = changes.rows.begin(); first != changes.rows.end();) {
      const auto last = std::min(std::adjacent_find(first, changes.rows.end(), ends_entry), changes.rows.end() - 1);
      add_rows(changes, {first, last + 1});
      script_.then(db_.sql("UPDATE kslate.feed SET last_position = {} WHERE id = (SELECT currval('kslate.feed_ids'))",
                           last->position));
      first = last + 1;
    }
    save_expired_rows(db_, changes.copied_log->expired, script_);
    script_.then(db_.sql("UPDATE kslate.feed_end SET position = {}", changes.copied_log->end));
  }

  void add(const ChainChange& change) {
    const RecordState& state = *change.after;
    if (state.unreadable()) return unreadable_.add(db_.sql("{}", state.record));
    if (!change.before) started_[state.record] = change.started_at;
    for (const int64_t seq : change.erased) erased_.add(db_.sql("({},{},{})", state.record, state.epoch, seq));

    // An archived chain keeps its stored start time.
    const Timestamp started_at = change.in_archive ? Timestamp() : started_.at(state.record);
    if (change.fate == Fate::kLive) {
      live_.add(state.record, state.epoch, started_at, state.expires_at, memo_.encode(change.after));
    } else {
      retired_.add(db_.sql("({},{},{},{},{})", state.record, state.epoch, started_at,
                           change.fate == Fate::kArchived ? "true" : "false", encode_state(state)));
    }
    if (change.retires()) started_.erase(state.record);
  }

  void save_index_changes(const IndexChanges& changes) {
    Sql cleared;
    for (const std::string& record : changes.cleared_records) cleared.add(db_.sql("{}", record));
    then("DELETE FROM kslate.entries WHERE record IN ({})", cleared);
    for (const std::string& record : changes.cleared_rows) {
      // '0' is the character after '/'.
      script_.then(db_.sql("DELETE FROM kslate.entries WHERE record > {} AND record < {}", record + '/', record + '0'));
    }
    then("DELETE FROM kslate.entries WHERE (record, list) IN (VALUES {})", pairs(changes.removed));
    Sql saved;
    for (const auto& [subject, list, class_name, key, place, due] : changes.saved) {
      saved.add(db_.sql("({},{},{},{},{},{},{},{})", subject, list, class_name, key, place.rank, place.created_at,
                        place.epoch, due));
    }
    then(
        "INSERT INTO kslate.entries (record, list, class, key, rank, created_at, epoch, due) VALUES {} "
        "ON CONFLICT (record, list) DO UPDATE SET key = excluded.key, rank = excluded.rank, due = excluded.due",
        saved);
  }

  void save_dependency_changes(const DependencyChanges& changes) {
    then("DELETE FROM kslate.dependents WHERE (record, epoch) IN (VALUES {})", pairs(changes.dropped_on));
    then("DELETE FROM kslate.dependents WHERE (by_record, by_epoch) IN (VALUES {})", pairs(changes.dropped_by));
    Sql added;
    for (const auto& [on, field, version, by] : changes.added) {
      added.add(db_.sql("({},{},{},{},{},{},{})", on.record, on.epoch, field, version, by.chain.record, by.chain.epoch,
                        by.seq));
    }
    then("INSERT INTO kslate.dependents VALUES {} ON CONFLICT DO NOTHING", added);
  }

  Sql pairs(const auto& items) const {
    Sql list;
    for (const auto& [first, second] : items) list.add(db_.sql("({},{})", first, second));
    return list;
  }

  Sql by_caller(const CallerKey& key, Timestamp at, const Json& content) const {
    return db_.sql("({},{},{},{},{})", key.record, key.identity, key.name, at, compact(content));
  }

  void replace_by_caller(std::string_view table, const Sql& tuples) {
    if (tuples.empty()) return;
    script_.then(
        db_.sql("INSERT INTO kslate.{} (record, identity, label, at, content) VALUES {} "
                "ON CONFLICT (record, identity, label) DO UPDATE SET at = excluded.at, content = excluded.content",
                db_.sql(table), tuples));
  }

  void then(std::string_view pattern, const Sql& list) {
    if (!list.empty()) script_.then(db_.sql(pattern, list));
  }

  const Connection& db_;
  StateMemo& memo_;
  const Wanted& wanted_;
  StartTimes started_;
  Columns<5> live_;
  Sql erased_, retired_, unreadable_;
  Sql script_;
};

}  // namespace

StatePtr read_state(const Result& found, int row) {
  return std::make_shared<RecordState>(decode_state(found.text(row, 0), found.text(row, 1), found.text(row, 2)));
}

StoredRow read_row(const Result& found, int row) {
  return {found.integer(row, 0), found.text(row, 1), found.text(row, 2),
          found.is_null(row, 3) ? std::nullopt : std::optional(found.text(row, 3))};
}

Sql begin(const Connection& connection) {
  return connection.sql("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT kslate.limit_waits('5s', '8s');");
}

std::vector<Result> commit(Connection& connection, Sql script) {
  script.then(connection.sql("COMMIT"));
  try {
    return connection.run(script, true);
  } catch (const Error& error) {
    if (!error.lost && error.sqlstate != kCompletionUnknown) throw;
    log(Level::kError, "commit_in_doubt", {{"error", error.what()}});
    throw Refusal(Code::kOutcomeUnknown,
                  "the database did not confirm the commit; retry with the same Idempotency-Key");
  }
}

ClockSample DatabaseClock::sample_of(const Result& surroundings, Duration before) const {
  return {Timestamp(Duration(surroundings.integer(0, 0))), Duration(surroundings.integer(0, 1)), before, uptime()};
}

std::optional<Moment> DatabaseClock::judge(const Result& surroundings, Duration before) {
  const ClockSample sample = sample_of(surroundings, before);
  if (steps_.lead_for(sample) != sample.lead) return std::nullopt;
  return Moment{sample.steady(), sample.lead};
}

Moment DatabaseClock::time(Connection& db) {
  while (true) {
    const Duration before = uptime();
    const ClockSample sample = sample_of(
        db.query("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint, lead FROM kslate.origin"), before);
    const Duration lead = steps_.lead_for(sample);
    if (lead == sample.lead) return {sample.steady(), lead};
    db.run(db.sql("UPDATE kslate.origin SET lead = {} WHERE lead = {}", lead.count(), sample.lead.count()));
  }
}

void run_batch(Connection& connection, StateMemo& memo, DatabaseClock& clock, const Wanted& wanted,
               const std::function<Changes(Loaded)>& decide) {
  StartTimes started;
  auto loaded = lock_and_load(connection, memo, clock, wanted, memo.has_all(wanted.records), started);
  for (; !loaded; loaded = lock_and_load(connection, memo, clock, wanted, false, started)) {
    connection.run(connection.sql("ROLLBACK"));
    clock.time(connection);
  }
  const Changes changes = decide(std::move(*loaded));
  commit(connection, SaveScript(connection, memo, wanted, std::move(started)).of(changes));
}

}  // namespace kslate::postgres
