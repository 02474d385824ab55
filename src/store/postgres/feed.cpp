#include "store/postgres/feed.h"

#include "model/names.h"
#include "store/postgres/transaction.h"

namespace kslate::postgres {
namespace {

constexpr int64_t kNumberedPerStep = 10000;
constexpr int64_t kEntriesPerPage = 64;

}  // namespace

int64_t number_feed(Connection& db) {
  const Result seen =
      db.query("SELECT position, (SELECT min(id) FROM kslate.feed WHERE last_position IS NULL) FROM kslate.feed_end");
  if (seen.is_null(0, 1)) return seen.integer(0, 0);
  Sql script = begin(db);
  script.then(
      db.sql("SELECT FROM kslate.feed_end FOR UPDATE;"
             "WITH waiting AS (SELECT id, class, sum(cardinality(seqs)) OVER (ORDER BY id, class) AS rows_so_far FROM "
             "kslate.feed"
             "  WHERE last_position IS NULL ORDER BY id, class LIMIT {}),"
             " numbered AS (UPDATE kslate.feed SET last_position = (SELECT position FROM kslate.feed_end) + "
             "rows_so_far FROM waiting"
             "  WHERE last_position IS NULL AND (feed.id, feed.class) = (waiting.id, waiting.class))"
             "UPDATE kslate.feed_end SET position = position + (SELECT coalesce(max(rows_so_far), 0) FROM waiting)"
             " RETURNING position, (SELECT count(*) FROM waiting);"
             "COMMIT",
             kNumberedPerStep));
  while (true) {
    const Result step = db.run(script).back();
    if (step.integer(0, 1) < kNumberedPerStep) return step.integer(0, 0);
  }
}

LogPage read_feed(Connection& db, const LogRange& range) {
  const Result found = db.query(
      "WITH entries AS (SELECT * FROM kslate.feed WHERE last_position >= {0} AND last_position <= "
      "  coalesce((SELECT min(last_position) FROM kslate.feed WHERE last_position >= {1}), {1}) {2}"
      "  ORDER BY last_position {3} LIMIT {4}),"
      " listed AS (SELECT last_position - cardinality(seqs) + place AS position, record, epoch, seq"
      "  FROM entries, unnest(records, epochs, seqs) WITH ORDINALITY AS item (record, epoch, seq, place)),"
      " page AS (SELECT * FROM listed WHERE position BETWEEN {0} AND {1} ORDER BY position {3} LIMIT {5}),"
      " sized AS (SELECT position, page.seq, header, digest, payload, sum(octet_length(header) + "
      "coalesce(octet_length(payload), 0))"
      "  OVER (ORDER BY position {3} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before"
      "  FROM page LEFT JOIN LATERAL (SELECT * FROM kslate.rows WHERE record = page.record COLLATE \"C\""
      "   AND epoch = page.epoch COLLATE \"C\" AND seq = page.seq LIMIT 1) AS stored ON true)"
      "SELECT seq, header, digest, payload, position FROM sized WHERE coalesce(bytes_before, 0) <= {6} ORDER BY "
      "position {3}",
      range.first, range.last, range.class_name.empty() ? Sql() : db.sql("AND class = {}", range.class_name),
      db.sql(range.newest_first ? "DESC" : "ASC"), kEntriesPerPage, kLogRowsPerPage,
      static_cast<int64_t>(kLogBytesPerPage));
  LogPage page{.reached = range.newest_first ? range.first : range.last};
  for (int row = 0; row < found.size(); ++row) {
    page.reached = found.integer(row, 4);
    if (!found.is_null(row, 1)) page.rows.push_back({page.reached, read_row(found, row)});
  }
  return page;
}

std::vector<int64_t> positions_in_feed(Connection& db, const RecordState& chain, int64_t first, int64_t last) {
  const Result found = db.query(
      "SELECT item.seq, last_position - cardinality(seqs) + place FROM kslate.feed,"
      " unnest(records, epochs, seqs) WITH ORDINALITY AS item (record, epoch, seq, place) "
      "WHERE class = {4} AND id = ANY (ARRAY(SELECT DISTINCT feed_id FROM kslate.rows"
      " WHERE record = {0} AND epoch = {1} AND seq BETWEEN {2} AND {3})) "
      "AND last_position <= (SELECT position FROM kslate.feed_end) "
      "AND item.record = {0} AND item.epoch = {1} AND item.seq BETWEEN {2} AND {3}",
      chain.record, chain.epoch, first, last, class_of(chain.record));
  std::vector<int64_t> positions(last - first + 1);
  for (int row = 0; row < found.size(); ++row) positions.at(found.integer(row, 0) - first) = found.integer(row, 1);
  return positions;
}

std::optional<std::vector<std::string>> written_in_feed(Connection& db, const std::string& class_name,
                                                        int64_t position) {
  const Result found = db.query(
      "SELECT record, count(*) FROM (SELECT unnest(records) AS record FROM ("
      " SELECT records FROM kslate.feed WHERE class = {0} AND last_position > {1} UNION ALL"
      " SELECT records FROM kslate.feed WHERE class = {0} AND last_position IS NULL) AS batches LIMIT {2}) AS written "
      "GROUP BY record",
      class_name, position, kRowsWrittenSince);
  int64_t rows = 0;
  for (int row = 0; row < found.size(); ++row) rows += found.integer(row, 1);
  if (rows == kRowsWrittenSince) return std::nullopt;
  return found.each([&](int row) { return found.text(row, 0); });
}

std::vector<std::string> records_in_feed(Connection& db, int64_t after, int64_t last) {
  const Result found = db.query(
      "SELECT DISTINCT unnest(records) FROM kslate.feed WHERE last_position > {} AND last_position <= {}", after, last);
  return found.each([&](int row) { return found.text(row, 0); });
}

}  // namespace kslate::postgres
