#include "store/sqlite/layout.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "model/state.h"
#include "store/sqlite/chains.h"
#include "store/sqlite/kept_answers.h"
#include "store/store.h"

namespace kslate::sqlite {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kFormat = 2;

// Times are microseconds since 1970. An ordinary write only adds to the ends of `rows`, `requests` and `read_log`.
// A new store is made in format 1 and then migrated, so that all stores are alike.
constexpr const char* kFormat1 = R"sql(
CREATE TABLE progress (settled INTEGER NOT NULL, deleted INTEGER NOT NULL);
INSERT INTO progress VALUES (0, 0);
CREATE TABLE secret (secret TEXT NOT NULL);
INSERT INTO secret VALUES (hex(randomblob(32)));
CREATE TABLE classes (
  version INTEGER PRIMARY KEY, name TEXT NOT NULL, revision INTEGER NOT NULL, source TEXT NOT NULL,
  tombstone INTEGER NOT NULL, spec TEXT NOT NULL);
CREATE TABLE chains (
  id INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL, epoch TEXT NOT NULL,
  status TEXT NOT NULL, expires_at INTEGER, state TEXT NOT NULL, open_blocks TEXT NOT NULL);
CREATE INDEX chains_by_record ON chains (record);
CREATE INDEX chains_by_expiry ON chains (expires_at) WHERE status = 'live' AND expires_at IS NOT NULL;
CREATE INDEX chains_discarded ON chains (id) WHERE status = 'discarded';
CREATE TABLE rows (
  position INTEGER PRIMARY KEY, chain INTEGER NOT NULL, seq INTEGER NOT NULL,
  class TEXT NOT NULL, header TEXT NOT NULL, digest TEXT NOT NULL, payload TEXT);
CREATE INDEX rows_by_class ON rows (class);
CREATE TABLE blocks (
  chain INTEGER NOT NULL, list TEXT NOT NULL, block INTEGER NOT NULL, positions TEXT NOT NULL,
  PRIMARY KEY (chain, list, block)) WITHOUT ROWID;
CREATE TABLE entries (
  record TEXT NOT NULL, list TEXT NOT NULL, class TEXT NOT NULL, key TEXT NOT NULL, rank INTEGER NOT NULL,
  created_at INTEGER NOT NULL, epoch TEXT NOT NULL, due INTEGER, PRIMARY KEY (record, list)) WITHOUT ROWID;
CREATE INDEX entries_in_order ON entries (class, list, key, rank, created_at, epoch, due);
CREATE INDEX entries_by_due ON entries (due, class) WHERE due IS NOT NULL;
CREATE TABLE indexed (class TEXT PRIMARY KEY, revision INTEGER NOT NULL);
CREATE TABLE dependents (
  record TEXT, epoch TEXT, field TEXT, version INTEGER, by_record TEXT, by_epoch TEXT, by_seq INTEGER,
  PRIMARY KEY (record, epoch, field, version, by_record, by_epoch, by_seq)) WITHOUT ROWID;
CREATE TABLE scoped_reads (
  record TEXT NOT NULL, identity TEXT NOT NULL, label TEXT NOT NULL, at INTEGER NOT NULL, content TEXT NOT NULL,
  UNIQUE (record, identity, label));
CREATE INDEX scoped_reads_by_age ON scoped_reads (at);
CREATE TABLE requests (
  record TEXT NOT NULL, identity TEXT NOT NULL, label TEXT NOT NULL, at INTEGER NOT NULL, content TEXT NOT NULL,
  UNIQUE (record, identity, label));
CREATE INDEX requests_by_age ON requests (at);
)sql";

constexpr const char* kToFormat2 = R"sql(
CREATE TABLE origin (content TEXT NOT NULL, is_copy INTEGER NOT NULL);
-- The id is cut from the old secret, so that a backup of format 1 gets the same one as its store.
UPDATE progress SET deleted = max(deleted, settled, coalesce((SELECT max(position) FROM rows), 0));
INSERT INTO origin
  SELECT printf('{"id":"%s","untraced_to":%d}', lower(substr(secret, 1, 24)), deleted), 0 FROM secret, progress;
CREATE TABLE tiles (number INTEGER PRIMARY KEY, hashes TEXT NOT NULL);
CREATE TABLE expired_rows (position INTEGER PRIMARY KEY, digest TEXT NOT NULL, trace TEXT NOT NULL, expiry_of TEXT);
CREATE INDEX expired_rows_by_chain ON expired_rows (expiry_of) WHERE expiry_of IS NOT NULL;
CREATE INDEX chains_discarded_by_epoch ON chains (epoch) WHERE status = 'discarded';
CREATE TABLE clock (
  id INTEGER PRIMARY KEY, boot TEXT NOT NULL, uptime INTEGER NOT NULL, wall INTEGER NOT NULL, lead INTEGER NOT NULL);
CREATE TABLE last_versions (name_hash TEXT PRIMARY KEY, version INTEGER NOT NULL) WITHOUT ROWID;
-- A start finds in this index, and not in the far larger table, the rows that the saved states may lack.
DROP INDEX rows_by_class;
CREATE INDEX rows_by_class ON rows (class, position, chain, seq);
CREATE INDEX dependents_by_row ON dependents (by_record, by_epoch, by_seq);
ALTER TABLE requests RENAME TO old_requests;
CREATE TABLE requests (
  id INTEGER PRIMARY KEY, record TEXT NOT NULL, identity TEXT NOT NULL, label TEXT NOT NULL, at INTEGER NOT NULL,
  content BLOB NOT NULL);
INSERT INTO requests
  SELECT NULL, record, identity, label, at, replace(content, '"status":201,', '"created":true,')
  FROM old_requests ORDER BY at;
DROP TABLE old_requests;
CREATE TABLE request_hashes (day INTEGER, hash INTEGER, id INTEGER, PRIMARY KEY (day, hash, id)) WITHOUT ROWID;
ALTER TABLE progress ADD COLUMN indexed_requests INTEGER NOT NULL DEFAULT 0;
ALTER TABLE scoped_reads RENAME TO old_reads;
CREATE TABLE scoped_reads (
  identity TEXT, label TEXT, record TEXT, at INTEGER NOT NULL, content BLOB NOT NULL,
  PRIMARY KEY (identity, label, record)) WITHOUT ROWID;
INSERT INTO scoped_reads SELECT identity, label, record, at, '{"fields":' || content || '}' FROM old_reads;
DROP TABLE old_reads;
CREATE INDEX scoped_reads_by_label ON scoped_reads (identity, label, at);
-- By the minute, so that a sweep in key order stays on a few of its pages.
CREATE INDEX scoped_reads_by_age ON scoped_reads (at / 60000000);
CREATE TABLE read_log (id INTEGER PRIMARY KEY, reads BLOB NOT NULL);
-- Format 1 keyed its index entries by a hash with this secret, so each class must be indexed afresh.
DROP TABLE secret;
REPLACE INTO indexed SELECT DISTINCT name, 0 FROM classes;
PRAGMA user_version = 2;
)sql";

// Format 1 may have removed just the row that would justify the traces of a chain's others, so these leave none.
constexpr const char* kRemoveDiscarded = R"sql(
DELETE FROM rows WHERE chain IN (SELECT id FROM chains WHERE status = 'discarded');
DELETE FROM blocks WHERE chain IN (SELECT id FROM chains WHERE status = 'discarded');
DELETE FROM chains WHERE status = 'discarded';
)sql";

// A larger cache is slower: after an index page splits, the commit walks through all of it.
constexpr const char* kWriterSettings = R"sql(
PRAGMA page_size = 4096;
PRAGMA max_page_count = 83886079;
PRAGMA busy_timeout = 1000;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -8192;
PRAGMA journal_size_limit = 67108864;
)sql";

/// Migrates a store of `format`, or an empty file, to the current format in one transaction.
void migrate(Database& database, int64_t format) {
  if (format == kFormat) return;
  database.run("BEGIN IMMEDIATE");
  if (format == 0) database.script(kFormat1);
  database.script(kToFormat2);
  for (Query archives = database.query("SELECT record, epoch, state FROM chains WHERE status != 'live'");
       archives.next();) {
    const RecordState state = decode_state(archives.text(0), archives.text(1), archives.text(2));
    save_last_versions(database, {.last_versions = {{name_hash(state.record), state.record_version}}});
  }
  index_kept_answers(database);
  database.script(kRemoveDiscarded);
  database.run("COMMIT");
}

fs::path file_in(const fs::path& folder) { return folder / "kslate.db"; }

fs::path created(const fs::path& folder) {
  if (fs::create_directories(folder)) {
    fs::permissions(folder, fs::perms::owner_all);
    sync_folder(folder / "..");
  }
  return folder;
}

/// A reader needs the log's index, and cannot make one in a read-only folder. There, a store with no log needs none.
Database::Mode mode_of_reader(const fs::path& folder) {
  const std::string file = file_in(folder);
  const bool has_log = fs::exists(file + "-wal") && (fs::exists(file + "-shm") || !fs::is_empty(file + "-wal"));
  return has_log || access(folder.c_str(), W_OK) == 0 ? Database::Mode::kRead : Database::Mode::kPeek;
}

/// The store's format, or 0 if it has yet to be created. Throws for a newer format, and changes no file.
int64_t checked_format(const fs::path& folder) {
  const fs::path file = file_in(folder);
  if (!fs::exists(file)) return 0;
  try {
    Database probe(file, fs::exists(file.string() + "-wal") ? mode_of_reader(folder) : Database::Mode::kPeek);
    const int64_t format = probe.number("PRAGMA user_version");
    if (format > kFormat) throw newer_format_error(folder.string(), format, kFormat);
    return format;
  } catch (const Error& error) {
    throw std::runtime_error(fmt::format("cannot open {}: {}", file.string(), error.what()));
  }
}

}  // namespace

WriteConnection::WriteConnection(const fs::path& folder, bool waits) : lock_(created(folder), O_RDONLY | O_DIRECTORY) {
  if (waits) {
    lock_.lock();
  } else if (!lock_.try_lock()) {
    throw std::runtime_error(fmt::format(
        "the store in {} is in use by another kslate process; only one may write to it at a time", folder.string()));
  }
  const int64_t format = checked_format(folder);
  database_ = std::make_unique<Database>(file_in(folder), Database::Mode::kWrite);
  database_->script(kWriterSettings);
  // After a failed sync or a kill, the log can show commits that the disk lacks, and a power cut would take all later
  // ones with them. Linux does not retry a failed sync, so the bytes must be written again.
  database_->rewrite_log();
  database_->take_over_checkpoints();
  migrate(*database_, format);
  if (format == 0) lock_.sync();
}

bool has_format_1(Database& database) { return database.number("PRAGMA user_version") == 1; }

std::unique_ptr<Database> open_reader(const fs::path& folder) {
  if (checked_format(folder) == 0) throw std::runtime_error(fmt::format("there is no store in {}", folder.string()));
  return std::make_unique<Database>(file_in(folder), mode_of_reader(folder));
}

void back_up(const fs::path& folder, const fs::path& target) {
  const auto source = open_reader(folder);
  if (fs::exists(file_in(target))) {
    throw std::runtime_error(
        fmt::format("{} already holds a store; name a new folder, or move that one away", target.string()));
  }
  // The copy gets its final name only once complete, so that a partial copy is never taken for a store.
  const fs::path partial = created(target) / "kslate.partial";
  fs::remove(partial);
  {
    Database copy(partial, Database::Mode::kWrite);
    source->copy_to(copy);
    migrate(copy, copy.number("PRAGMA user_version"));
    copy.run("UPDATE origin SET is_copy = 1");
    // Closing would do this too, but would not report a failure.
    copy.run("PRAGMA wal_checkpoint(TRUNCATE)");
  }
  fs::rename(partial, file_in(target));
  sync_folder(target);
}

}  // namespace kslate::sqlite
