#include "store/postgres/schema.h"

#include <array>

#include "store/store.h"

namespace kslate::postgres {
namespace {

// Migration N takes format N-1 to N. Each first enters its number, so that of two processes that race, the second
// waits and then fails as a whole. Released migrations never change.
//
// The key of every table that belongs to records starts with the record, by which it could be sharded.
// Times are microseconds since 1970. JSON is kept as text, since `jsonb` would not give back the bytes that were
// hashed.
constexpr std::array<std::string_view, 2> kMigrations{R"sql(
CREATE SCHEMA IF NOT EXISTS kslate;
CREATE TABLE kslate.migrations (format bigint PRIMARY KEY);
INSERT INTO kslate.migrations VALUES (1);
CREATE TABLE kslate.classes (
  version bigint PRIMARY KEY, name text NOT NULL, revision bigint NOT NULL, source text NOT NULL,
  tombstone boolean NOT NULL, spec text NOT NULL);
CREATE TABLE kslate.records (
  record text COLLATE "C" PRIMARY KEY, epoch text COLLATE "C", started_at bigint, expires_at bigint, state text)
  WITH (fillfactor = 60);
CREATE INDEX records_by_start ON kslate.records (started_at, epoch);
CREATE INDEX records_by_expiry ON kslate.records (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE kslate.retired (
  record text COLLATE "C", epoch text COLLATE "C", started_at bigint NOT NULL, archived boolean NOT NULL,
  state text NOT NULL, PRIMARY KEY (record, epoch));
CREATE INDEX retired_by_start ON kslate.retired (archived, started_at, epoch);
CREATE TABLE kslate.rows (
  record text COLLATE "C", epoch text COLLATE "C", seq bigint, field text COLLATE "C" NOT NULL, version bigint,
  header text NOT NULL, digest text NOT NULL, payload text, feed_id bigint NOT NULL, PRIMARY KEY (record, epoch, seq));
CREATE INDEX rows_by_version ON kslate.rows (record, epoch, field, version) WHERE version IS NOT NULL;
CREATE SEQUENCE kslate.feed_ids;
CREATE TABLE kslate.feed (
  id bigint, class text COLLATE "C", records text[] NOT NULL, epochs text[] NOT NULL, seqs bigint[] NOT NULL,
  kept bigint NOT NULL, last_position bigint, PRIMARY KEY (id, class));
CREATE INDEX feed_waiting ON kslate.feed (id, class) WHERE last_position IS NULL;
CREATE INDEX feed_in_order ON kslate.feed (last_position) WHERE last_position IS NOT NULL;
CREATE INDEX feed_by_class ON kslate.feed (class, last_position) WHERE last_position IS NOT NULL;
CREATE INDEX feed_emptied ON kslate.feed (id) WHERE kept = 0;
CREATE TABLE kslate.feed_end (position bigint NOT NULL);
INSERT INTO kslate.feed_end VALUES (0);
CREATE TABLE kslate.secret AS SELECT gen_random_uuid()::text || gen_random_uuid()::text AS secret;
CREATE TABLE kslate.entries (
  record text COLLATE "C", list text COLLATE "C", class text COLLATE "C" NOT NULL, key text COLLATE "C" NOT NULL,
  rank bigint NOT NULL, created_at bigint NOT NULL, epoch text COLLATE "C" NOT NULL, due bigint,
  PRIMARY KEY (record, list));
CREATE INDEX entries_in_order ON kslate.entries (class, list, key, rank, created_at, epoch);
CREATE INDEX entries_by_due ON kslate.entries (due) WHERE due IS NOT NULL;
CREATE TABLE kslate.indexed (class text PRIMARY KEY, revision bigint NOT NULL);
CREATE TABLE kslate.dependents (
  record text COLLATE "C", epoch text COLLATE "C", field text COLLATE "C", version bigint,
  by_record text COLLATE "C", by_epoch text COLLATE "C", by_seq bigint,
  PRIMARY KEY (record, epoch, field, version, by_record, by_epoch, by_seq));
CREATE TABLE kslate.scoped_reads (
  record text COLLATE "C", identity text COLLATE "C", label text COLLATE "C", at bigint NOT NULL,
  content text NOT NULL, PRIMARY KEY (record, identity, label));
CREATE INDEX scoped_reads_by_age ON kslate.scoped_reads (at);
CREATE TABLE kslate.requests (
  record text COLLATE "C", identity text COLLATE "C", label text COLLATE "C", at bigint NOT NULL,
  content text NOT NULL, PRIMARY KEY (record, identity, label));
CREATE INDEX requests_by_age ON kslate.requests (at);

-- Every batch runs these. As functions they are planned once for each session, even behind a pooler.

-- A column of a batch: each value is a line, and a tab is null. So that a lone empty value is not taken for none, the
-- last line is ended too.
CREATE FUNCTION kslate.split(lines text) RETURNS text[] IMMUTABLE
  RETURN trim_array(string_to_array(lines, E'\n', E'\t'), 1);

-- The idle timer covers a client that has stopped sending, and TCP's one that has stopped reading. Both must fire before
-- a waiter gives up. No statement time-out: it would also cut short the wait for a synchronous standby.
CREATE FUNCTION kslate.limit_waits(for_client text, for_lock text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  RETURN set_config('idle_in_transaction_session_timeout', for_client, true)
    || set_config('tcp_user_timeout', for_client, true) || set_config('lock_timeout', for_lock, true)
    || set_config('client_min_messages', 'warning', true)
    || CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) ELSE '' END;
END $$;

-- A missing record gets a placeholder to lock, and the update that never happens locks one that exists.
CREATE FUNCTION kslate.lock_records(lines text)
  RETURNS TABLE (name text, its_epoch text, its_state text, its_start bigint, now bigint, classes bigint)
  LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  names text[] := kslate.split(lines);
BEGIN
  INSERT INTO kslate.records (record) SELECT unnest(names) ON CONFLICT (record) DO UPDATE SET state = NULL WHERE false;
  now := extract(epoch FROM clock_timestamp()) * 1000000;
  RETURN QUERY SELECT record, epoch, state, started_at, now, (SELECT max(version) FROM kslate.classes)
    FROM kslate.records WHERE record = ANY (names);
END $$;

CREATE FUNCTION kslate.save_states(names text, epochs text, starts text, expiries text, states text)
  RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  INSERT INTO kslate.records
    SELECT unnest(kslate.split(names)), unnest(kslate.split(epochs)), unnest(kslate.split(starts))::bigint,
      unnest(kslate.split(expiries))::bigint, unnest(kslate.split(states))
    ON CONFLICT (record) DO UPDATE
    SET epoch = excluded.epoch, started_at = excluded.started_at, expires_at = excluded.expires_at, state = excluded.state;
END $$;

-- For the rows of one class. The feed's id is drawn while the records are locked, so ids order each record's batches.
CREATE FUNCTION kslate.add_rows(
  names text, its_epochs text, its_seqs text, fields text, versions text, headers text, digests text, payloads text)
  RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  batch bigint := nextval('kslate.feed_ids');
  all_names text[] := kslate.split(names);
  all_epochs text[] := kslate.split(its_epochs);
  all_seqs bigint[] := kslate.split(its_seqs);
BEGIN
  INSERT INTO kslate.rows
    SELECT unnest(all_names), unnest(all_epochs), unnest(all_seqs), unnest(kslate.split(fields)),
      unnest(kslate.split(versions))::bigint, unnest(kslate.split(headers)), unnest(kslate.split(digests)),
      unnest(kslate.split(payloads)), batch;
  INSERT INTO kslate.feed
    VALUES (batch, split_part(all_names[1], '/', 1), all_names, all_epochs, all_seqs, cardinality(all_seqs));
END $$;
)sql",
                                                      R"sql(
INSERT INTO kslate.migrations VALUES (2);

-- A table that a publication covers cannot be updated unless it has a key.
ALTER TABLE kslate.feed_end ADD COLUMN id boolean PRIMARY KEY DEFAULT true;

-- Under its old name, a worker of format 1 that is still running could remove rows without a trace.
ALTER TABLE kslate.feed RENAME kept TO remaining;

-- A dump that is loaded anywhere gets other object ids, or another server. A standby has the same.
CREATE FUNCTION kslate.objects() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT oid FROM pg_database WHERE datname = current_database()) || '/' || 'kslate.origin'::regclass::oid;
END $$;
CREATE FUNCTION kslate.server() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT system_identifier FROM pg_control_system());
EXCEPTION WHEN insufficient_privilege OR undefined_function THEN
  RETURN 0;
END $$;
CREATE TABLE kslate.origin (
  id boolean PRIMARY KEY DEFAULT true, content text NOT NULL, objects text NOT NULL, server bigint NOT NULL,
  lead bigint NOT NULL);
-- The id is cut from the old secret, so that a backup of format 1 gets the same one as its store.
INSERT INTO kslate.origin
  SELECT true, json_build_object('id', left(replace(secret, '-', ''), 24), 'untraced_to',
      position + (SELECT coalesce(sum(cardinality(seqs)), 0) FROM kslate.feed WHERE last_position IS NULL)),
    kslate.objects(), kslate.server(), 0 FROM kslate.secret, kslate.feed_end;

-- Format 1 keyed its index entries by a hash with this secret, so each class must be indexed afresh.
DROP TABLE kslate.secret;
DELETE FROM kslate.indexed;
INSERT INTO kslate.indexed SELECT DISTINCT name, 0 FROM kslate.classes;

CREATE FUNCTION kslate.name_hash(name text) RETURNS text STABLE
  RETURN left(encode(sha256(convert_to(name, 'UTF8')), 'hex'), 32);
CREATE TABLE kslate.last_versions (name_hash text COLLATE "C" PRIMARY KEY, version bigint NOT NULL);
INSERT INTO kslate.last_versions
  SELECT kslate.name_hash(record), coalesce(max(substring(state FROM '"record_version":(\d+)')::bigint), 0)
  FROM kslate.retired GROUP BY record;

-- Format 1 may have removed just the row that would justify the traces of a chain's others, so these leave none.
WITH gone AS (
  DELETE FROM kslate.rows WHERE (record, epoch) IN (SELECT record, epoch FROM kslate.retired WHERE NOT archived)
    RETURNING feed_id, split_part(record, '/', 1) AS class)
UPDATE kslate.feed SET remaining = remaining - count
  FROM (SELECT feed_id, class, count(*) FROM gone GROUP BY 1, 2) AS lost WHERE id = feed_id AND feed.class = lost.class;
DELETE FROM kslate.retired WHERE NOT archived;
CREATE INDEX retired_by_epoch ON kslate.retired (epoch) WHERE NOT archived;
CREATE TABLE kslate.expired_rows (
  position bigint PRIMARY KEY, digest text NOT NULL, trace text NOT NULL, expiry_of text COLLATE "C");
CREATE INDEX expired_rows_by_chain ON kslate.expired_rows (expiry_of) WHERE expiry_of IS NOT NULL;
CREATE TABLE kslate.tiles (number bigint PRIMARY KEY, hashes text NOT NULL);

-- Finished tasks leave dead index entries at the head of their queue, which every search must pass until a vacuum.
ALTER TABLE kslate.entries SET (autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX dependents_by_row ON kslate.dependents (by_record, by_epoch, by_seq);
CREATE INDEX scoped_reads_by_label ON kslate.scoped_reads (identity, label, at);
UPDATE kslate.requests SET content = replace(content, '"status":201,', '"created":true,');
UPDATE kslate.scoped_reads SET content = '{{"fields":' || content || '}}';

-- Without it, a gateway of format 1 that is still running can write no more.
DROP FUNCTION kslate.lock_records;

-- Every batch shares one advisory lock, whose key spells "kslate", from before it reads the classes until it ends.
-- A missing record gets a placeholder to lock, and the update that never happens locks one that exists. If the caller
-- expects all to exist, each is looked up only once, and a missing one is left out.
CREATE FUNCTION kslate.lock_batch(lines text, all_exist boolean)
  RETURNS TABLE (name text, its_epoch text, its_state text, its_start bigint, last_version bigint)
  LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
  SET plan_cache_mode = force_generic_plan SET lock_timeout = '100ms' AS $$
DECLARE
  names text[] := kslate.split(lines);
BEGIN
  PERFORM pg_advisory_xact_lock_shared(1802726497, 29797);
  IF all_exist THEN
    RETURN QUERY SELECT record, epoch, state, started_at, NULL::bigint
      FROM kslate.records WHERE record = ANY (names) ORDER BY record FOR UPDATE;
    RETURN;
  END IF;
  INSERT INTO kslate.records (record) SELECT unnest(names) ON CONFLICT (record) DO UPDATE SET state = NULL WHERE false;
  RETURN QUERY SELECT record, epoch, state, started_at,
      (SELECT version FROM kslate.last_versions WHERE name_hash = kslate.name_hash(record) COLLATE "C")
    FROM kslate.records WHERE record = ANY (names);
END $$;

-- A batch can afford to compare the object ids, but not to ask for the server's.
CREATE FUNCTION kslate.surroundings(OUT wall bigint, OUT its_lead bigint, OUT classes bigint, OUT its_origin text,
    OUT is_copy int) LANGUAGE plpgsql AS $$
BEGIN
  SELECT extract(epoch FROM clock_timestamp()) * 1000000, lead, (SELECT max(version) FROM kslate.classes), content,
      (objects <> kslate.objects())::int
    INTO wall, its_lead, classes, its_origin, is_copy FROM kslate.origin;
END $$;

-- Those of the records that another client has locked. The caller must roll back.
CREATE FUNCTION kslate.locked_records(lines text) RETURNS SETOF text LANGUAGE plpgsql SET lock_timeout = '1ms' AS $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY kslate.split(lines) LOOP
    BEGIN
      INSERT INTO kslate.records (record) VALUES (name) ON CONFLICT (record) DO UPDATE SET state = NULL WHERE false;
    EXCEPTION WHEN lock_not_available OR query_canceled THEN
      RETURN NEXT name;
    END;
  END LOOP;
END $$;
)sql"};

int64_t stored_format(Connection& connection) {
  // Not `to_regclass`, whose cache can miss a table that another process has just made.
  const Result tables =
      connection.query("SELECT FROM pg_tables WHERE schemaname = 'kslate' AND tablename = 'migrations'");
  return tables.size() == 0 ? 0 : connection.query("SELECT max(format) FROM kslate.migrations").integer(0, 0);
}

void check_encoding(Connection& connection) {
  const std::string encoding = connection.query("SHOW server_encoding").text(0, 0);
  if (encoding != "UTF8" && encoding != "SQL_ASCII") {
    throw std::runtime_error(fmt::format(
        "the database's encoding is {}, which cannot hold all text; create one with ENCODING 'UTF8'", encoding));
  }
}

}  // namespace

void prepare_schema(Connection& connection, bool create) {
  const int64_t newest = std::ssize(kMigrations);
  for (int64_t format = stored_format(connection); format != newest; format = stored_format(connection)) {
    if (format > newest) throw newer_format_error("the database", format, newest);
    if (format == 0 && !create) throw std::runtime_error("there is no store in that database");
    check_encoding(connection);
    try {
      // A script without BEGIN is one transaction.
      connection.run(connection.sql(kMigrations.at(format)));
    } catch (const Error& error) {
      if (error.lost || stored_format(connection) == format) throw;
    }
  }
}

}  // namespace kslate::postgres
