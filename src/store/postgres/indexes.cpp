#include "store/postgres/indexes.h"

#include "json/codec.h"
#include "store/postgres/transaction.h"

namespace kslate::postgres {
namespace {

Timestamp time_at(const Result& found, int row, int column) { return Timestamp(Duration(found.integer(row, column))); }

std::vector<Dependency> read_dependencies(const Result& found) {
  return found.each([&](int row) {
    return Dependency{{found.text(row, 0), found.text(row, 1)},
                      found.text(row, 2),
                      found.integer(row, 3),
                      {{found.text(row, 4), found.text(row, 5)}, found.integer(row, 6)}};
  });
}

ReferencePage row_references(Connection& db, const ChainName& after) {
  const Result found = db.query(
      "SELECT record, epoch, (SELECT max(seq) FROM kslate.rows WHERE record = page.record AND epoch = page.epoch),"
      " (SELECT count(*) FROM kslate.retired WHERE record = page.record AND epoch = page.epoch AND NOT archived) "
      "FROM (SELECT DISTINCT record, epoch FROM (SELECT record, epoch FROM kslate.rows WHERE (record, epoch) > ({}, {})"
      " ORDER BY record, epoch LIMIT {}) AS found) AS page ORDER BY record, epoch",
      after.record, after.epoch, kReferencesPerPage);
  ReferencePage page{.next = "e"};
  for (int row = 0; row < found.size(); ++row) {
    const ChainName chain{found.text(row, 0), found.text(row, 1)};
    if (found.integer(row, 3) == 0) page.chains.push_back({chain, found.integer(row, 2)});
    page.next = "r" + chain.record + '\n' + chain.epoch;
  }
  return page;
}

}  // namespace

std::vector<IndexHit> find_entries(Connection& db, const IndexQuery& query) {
  // The tests are subqueries that the planner cannot turn into joins, so it keeps scanning the ordered index.
  Sql tests = db.sql("coalesce(due, 0) <= {}", query.due_by);
  for (const auto& [list, key, rank] : query.also) {
    tests.add(
        db.sql("(SELECT key = {} AND rank = {} AND coalesce(due, 0) <= {} FROM kslate.entries "
               "WHERE record = entry.record AND list = {})",
               key, rank, query.due_by, list));
  }
  const Result found = db.query(
      "SET LOCAL enable_sort = off; SET LOCAL jit = off;"
      "SELECT record, rank, created_at, epoch, (true = ALL (ARRAY[{0}]))::int, key FROM kslate.entries AS entry "
      "WHERE class = {1} AND list = {2} AND (key, rank, created_at, epoch) {3} ({4}, {5}, {6}, {7}) AND key {8} {9} "
      "ORDER BY key {10}, rank {10}, created_at {10}, epoch {10} LIMIT {11}",
      tests, query.class_name, query.list, db.sql(query.descending ? "<" : ">"), query.key, query.after.rank,
      query.after.created_at, query.after.epoch, db.sql(query.descending ? ">=" : "<="),
      query.last_key.value_or(query.key), db.sql(query.descending ? "DESC" : "ASC"), query.limit);
  return found.each([&](int row) {
    return IndexHit{found.text(row, 0),
                    found.text(row, 5),
                    {found.integer(row, 1), time_at(found, row, 2), found.text(row, 3)},
                    found.integer(row, 4) != 0};
  });
}

std::vector<std::pair<std::string, Timestamp>> find_due(Connection& db, const std::string& class_name,
                                                        const std::string& list, Timestamp after, Timestamp until,
                                                        int64_t limit) {
  // The class and list are concatenated so that the planner cannot choose the index that holds the whole queue.
  const Result found = db.query(
      "SELECT record, due FROM kslate.entries WHERE due > {} AND due <= {} AND class || '/' || list = {} "
      "ORDER BY due LIMIT {}",
      after, until, class_name + '/' + list, limit);
  return found.each([&](int row) { return std::pair(found.text(row, 0), time_at(found, row, 1)); });
}

IndexedRecord load_indexed(Connection& db, const std::string& record) {
  const std::vector<Result> results =
      db.run(db.sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
                    "SELECT record, epoch, state FROM kslate.records WHERE record = {0};"
                    "SELECT record, list, class, key, rank, created_at, epoch, due FROM kslate.entries "
                    " WHERE record = {0} OR (record > {1} AND record < {2});"
                    "COMMIT",
                    record, record + '/', record + '0'));
  const Result& found = results.back();
  return {results.front().size() == 0 ? nullptr : read_state(results.front(), 0), found.each([&](int row) {
            return IndexEntry{found.text(row, 0),
                              found.text(row, 1),
                              found.text(row, 2),
                              found.text(row, 3),
                              {found.integer(row, 4), time_at(found, row, 5), found.text(row, 6)},
                              found.is_null(row, 7) ? std::nullopt : std::optional(time_at(found, row, 7))};
          })};
}

std::vector<Dependency> find_dependents(Connection& db, const Dependency& after, const std::string& last_field,
                                        int64_t last_version) {
  return read_dependencies(db.query(
      "SELECT * FROM kslate.dependents WHERE record = {} AND epoch = {} "
      "AND (field, version, by_record, by_epoch, by_seq) > ({}, {}, {}, {}, {}) AND (field, version) <= ({}, {}) "
      "ORDER BY field, version, by_record, by_epoch, by_seq LIMIT {}",
      after.on.record, after.on.epoch, after.field, after.version, after.by.chain.record, after.by.chain.epoch,
      after.by.seq, last_field, last_version, kDependentsPerQuery));
}

std::vector<Dependency> find_dependencies(Connection& db, const ChainName& by, int64_t first, int64_t last) {
  return read_dependencies(
      db.query("SELECT * FROM kslate.dependents WHERE by_record = {} AND by_epoch = {} AND by_seq BETWEEN {} AND {}",
               by.record, by.epoch, first, last));
}

ReferencePage load_references(Connection& db, const std::string& cursor) {
  // A cursor is `r` and a chain while paging through rows, and then `e` and an index entry's subject.
  if (cursor.empty()) return row_references(db, {});
  const std::string after = cursor.substr(1);
  if (cursor.starts_with('r'))
    return row_references(db, {after.substr(0, after.find('\n')), after.substr(after.find('\n') + 1)});
  const Result found = db.query(
      "SELECT DISTINCT record, epoch FROM (SELECT record, epoch FROM kslate.entries WHERE record > {} "
      "ORDER BY record LIMIT {}) AS found ORDER BY record",
      after, kReferencesPerPage);
  return {found.each([&](int row) { return RowAddress{{record_of_subject(found.text(row, 0)), found.text(row, 1)}}; }),
          found.size() == 0 ? "" : "e" + found.text(found.size() - 1, 0)};
}

}  // namespace kslate::postgres
