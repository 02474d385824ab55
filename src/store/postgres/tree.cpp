#include "store/postgres/tree.h"

#include "store/postgres/feed.h"
#include "store/postgres/transaction.h"

#include "tree/head.h"

namespace kslate::postgres {
namespace {

constexpr int64_t kDeletedRowsPerStep = 2048;

Sql first_discarded(const Connection& db) {
  return db.sql(
      "SELECT record, epoch FROM kslate.retired WHERE NOT archived ORDER BY started_at, epoch LIMIT {} "
      "FOR UPDATE SKIP LOCKED",
      kChainsPerPage);
}

/// Returns whether there were any rows to delete. One that still waits for its position is left for a later step.
bool delete_some_rows(Connection& db) {
  Sql look = begin(db);
  look.then(db.sql(
      "WITH doomed AS (SELECT * FROM kslate.rows WHERE (record, epoch) IN ({}) LIMIT {}),"
      " listed AS MATERIALIZED (SELECT record COLLATE \"C\", epoch COLLATE \"C\", seq, last_position IS NULL AS waits,"
      "  last_position - cardinality(seqs) + place AS position"
      "  FROM kslate.feed, unnest(records, epochs, seqs) WITH ORDINALITY AS item (record, epoch, seq, place)"
      "  WHERE id = ANY (ARRAY(SELECT DISTINCT feed_id FROM doomed)))"
      "SELECT record, epoch, seq, position, digest, header FROM doomed LEFT JOIN listed USING (record, epoch, seq) "
      "WHERE waits IS NOT true",
      first_discarded(db), kDeletedRowsPerStep));
  const Result found = db.run(look).back();
  Sql doomed;
  std::map<int64_t, ExpiredRow> traces;
  for (int row = 0; row < found.size(); ++row) {
    doomed.add(db.sql("({},{},{})", found.text(row, 0), found.text(row, 1), found.integer(row, 2)));
    if (!found.is_null(row, 3)) traces.emplace(found.integer(row, 3), Leaf{found.text(row, 4), found.text(row, 5)});
  }
  if (doomed.empty()) {
    db.run(db.sql("ROLLBACK"));
    return false;
  }
  Sql script;
  save_expired_rows(db, traces, script);
  // Each entry of `feed` counts its remaining rows, and is deleted after the last of them.
  script.then(
      db.sql("WITH gone AS (DELETE FROM kslate.rows WHERE (record, epoch, seq) IN (VALUES {})"
             " RETURNING feed_id, split_part(record, '/', 1) AS class) "
             "UPDATE kslate.feed SET remaining = remaining - count"
             " FROM (SELECT feed_id, class, count(*) FROM gone GROUP BY 1, 2) AS lost"
             " WHERE feed.id = feed_id AND feed.class = lost.class",
             doomed));
  commit(db, script);
  return true;
}

}  // namespace

std::vector<Leaf> load_leaves(Connection& db, int64_t first, int64_t last) {
  // One statement, so that a row which goes meanwhile is found in one table or the other. No row is looked up twice,
  // and remembering the lookups would cost a fifth of the time.
  const Result found = db.query(
      "SET LOCAL enable_memoize = off;"
      "WITH entries AS (SELECT * FROM kslate.feed WHERE last_position >= {0} - 1 AND last_position <="
      "  coalesce((SELECT min(last_position) FROM kslate.feed WHERE last_position >= {1}), {1})"
      "  ORDER BY last_position LIMIT {2}),"
      " listed AS (SELECT generate_series(last_position - cardinality(seqs) + 1, last_position) AS position,"
      "  unnest(records) AS record, unnest(epochs) AS epoch, unnest(seqs) AS seq FROM entries)"
      // Position 0 says that two entries give out one position, which would keep a row out of the tree.
      "SELECT 0, '', '', '' FROM (SELECT last_position - cardinality(seqs) < lag(last_position)"
      "  OVER (ORDER BY last_position) AS overlapping FROM entries) AS pairs WHERE overlapping UNION ALL "
      "SELECT position, digest, '', trace FROM kslate.expired_rows WHERE position BETWEEN {0} AND {1} UNION ALL "
      "SELECT position, digest, header, '' FROM listed, LATERAL (SELECT digest, header FROM kslate.rows"
      "  WHERE record = listed.record COLLATE \"C\" AND epoch = listed.epoch COLLATE \"C\" AND seq = listed.seq LIMIT "
      "1)"
      " AS stored WHERE position BETWEEN {0} AND {1}",
      first, last, last - first + 3);
  std::vector<Leaf> leaves(last - first + 1);
  for (int row = 0; row < found.size(); ++row) {
    if (found.integer(row, 0) == 0)
      throw history_broken("tree", fmt::format("two rows near row {} of the store have one position", first));
    leaves.at(found.integer(row, 0) - first) = {found.text(row, 1), found.text(row, 2), found.text(row, 3)};
  }
  return leaves;
}

int64_t find_last_expiry(Connection& db, const std::string& epoch) {
  // In this order, so that a row which goes meanwhile is not missed.
  const Result kept = db.query(
      "SELECT record, seq FROM kslate.retired JOIN kslate.rows USING (record, epoch) WHERE NOT archived AND epoch = {} "
      "AND strpos(header, '\"expires_at\":') > 0 ORDER BY seq DESC LIMIT 1",
      epoch);
  int64_t position = 0;
  if (kept.size() > 0) {
    const int64_t seq = kept.integer(0, 1);
    number_feed(db);
    position = positions_in_feed(db, {.record = kept.text(0, 0), .epoch = epoch}, seq, seq).front();
  }
  return db.query("SELECT greatest(max(position), {}) FROM kslate.expired_rows WHERE expiry_of = {}", position, epoch)
      .integer(0, 0);
}

void save_tiles(Connection& db, int64_t first, const std::vector<std::string>& tiles, int64_t log_end) {
  Sql tuples;
  for (int64_t number = first; const std::string& tile : tiles) tuples.add(db.sql("({},{})", number++, tile));
  // After a failover to a standby that lagged, the tiles could be of rows that the store no longer has.
  db.run(db.sql(
      "INSERT INTO kslate.tiles SELECT * FROM (VALUES {}) AS made WHERE (SELECT position FROM kslate.feed_end) >= {} "
      "AND (SELECT coalesce(max(number) + 1, 0) FROM kslate.tiles) >= {} ON CONFLICT DO NOTHING",
      tuples, log_end, first));
}

void save_expired_rows(const Connection& db, const std::map<int64_t, ExpiredRow>& rows, Sql& script) {
  Sql tuples;
  for (const auto& [position, row] : rows)
    tuples.add(db.sql("({},{},{},{})", position, row.digest, row.trace, row.expiry_of));
  if (!tuples.empty()) script.then(db.sql("INSERT INTO kslate.expired_rows VALUES {} ON CONFLICT DO NOTHING", tuples));
}

bool delete_discarded(Connection& db) {
  const bool had_rows = delete_some_rows(db);
  db.run(db.sql("DELETE FROM kslate.feed WHERE remaining = 0"));
  const Result chains = db.query(
      "DELETE FROM kslate.retired AS chain WHERE (record, epoch) IN ({}) AND NOT EXISTS ("
      "SELECT FROM kslate.rows WHERE record = chain.record AND epoch = chain.epoch) RETURNING 1",
      first_discarded(db));
  return had_rows || chains.size() > 0;
}

}  // namespace kslate::postgres
