#include "store/sqlite/indexes.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/names.h"
#include "store/sqlite/packed_text.h"

namespace kslate::sqlite {

namespace {

std::vector<Dependency> read_dependencies(Query found) {
  std::vector<Dependency> all;
  while (found.next()) {
    all.push_back({{found.text(0), found.text(1)},
                   found.text(2),
                   found.integer(3),
                   {{found.text(4), found.text(5)}, found.integer(6)}});
  }
  return all;
}

/// The record that a row names, or its class alone if the header is unreadable.
std::string record_named_by(std::string_view packed_header, const std::string& class_name) try {
  return parse_json(unpack_text(packed_header)).at("record").as_string();
} catch (const JsonError&) {
  return class_name + '/';
}

ReferencePage row_references(Database& database, int64_t after, int64_t log_end) {
  ReferencePage page{.next = "e"};
  Query found = database.query(
      "SELECT record, epoch, last_seq, status, last_position, header, class"
      " FROM (SELECT chain, max(seq) AS last_seq, max(position) AS last_position FROM ("
      "  SELECT chain, seq, position FROM rows WHERE position > ? AND position <= ? LIMIT ?) GROUP BY chain) AS page "
      "JOIN rows ON position = last_position LEFT JOIN chains ON id = page.chain ORDER BY last_position",
      after, log_end, kReferencesPerPage);
  while (found.next()) {
    const std::string record = found.is_null(0) ? record_named_by(found.bytes(5), found.text(6)) : found.text(0);
    if (found.text(3) != "discarded") page.chains.push_back({{record, found.text(1)}, found.integer(2)});
    page.next = "r" + found.text(4);
  }
  return page;
}

}  // namespace

void save_index_changes(Database& database, const IndexChanges& changes) {
  for (const std::string& record : changes.cleared_records)
    database.run("DELETE FROM entries WHERE record = ?", record);
  for (const std::string& record : changes.cleared_rows) {
    // '0' is the character after '/'.
    database.run("DELETE FROM entries WHERE record > ?1 || '/' AND record < ?1 || '0'", record);
  }
  for (const auto& [subject, list] : changes.removed)
    database.run("DELETE FROM entries WHERE record = ? AND list = ?", subject, list);
  for (const auto& [subject, list, class_name, key, place, due] : changes.saved) {
    database.run("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", subject, list, class_name, key, place.rank,
                 place.created_at, place.epoch, due);
  }
}

void save_dependency_changes(Database& database, const DependencyChanges& changes) {
  for (const auto& [record, epoch] : changes.dropped_on)
    database.run("DELETE FROM dependents WHERE record = ? AND epoch = ?", record, epoch);
  for (const auto& [record, epoch] : changes.dropped_by)
    database.run("DELETE FROM dependents WHERE by_record = ? AND by_epoch = ?", record, epoch);
  for (const auto& [on, field, version, by] : changes.added) {
    database.run("INSERT OR IGNORE INTO dependents VALUES (?, ?, ?, ?, ?, ?, ?)", on.record, on.epoch, field, version,
                 by.chain.record, by.chain.epoch, by.seq);
  }
}

std::vector<IndexHit> find_entries(Database& database, const IndexQuery& query) {
  Json::Array also;
  for (const auto& [list, key, rank] : query.also) also.emplace_back(Json::Array{list, key, rank});
  constexpr std::string_view kPattern =
      "SELECT record, rank, created_at, epoch, coalesce(due, 0) <= ?1 AND NOT EXISTS ("
      " SELECT 1 FROM json_each(?2) AS term WHERE NOT EXISTS ("
      "  SELECT 1 FROM entries WHERE record = entry.record AND list = term.value ->> 0 AND +key = term.value ->> 1"
      "  AND +rank = term.value ->> 2 AND coalesce(due, 0) <= ?1)), key "
      "FROM entries AS entry WHERE class = ? AND list = ? AND (key, rank, created_at, epoch) {0} (?, ?, ?, ?) "
      "AND key {1} ? ORDER BY key {2}, rank {2}, created_at {2}, epoch {2} LIMIT ?";
  static const std::string upwards = fmt::format(kPattern, ">", "<=", "ASC");
  static const std::string downwards = fmt::format(kPattern, "<", ">=", "DESC");
  const std::string& last_key = query.last_key ? *query.last_key : query.key;
  Query found = database.query((query.descending ? downwards : upwards).c_str(), query.due_by, compact(also),
                               query.class_name, query.list, query.key, query.after.rank, query.after.created_at,
                               query.after.epoch, last_key, query.limit);
  std::vector<IndexHit> hits;
  while (found.next()) {
    hits.push_back({found.text(0),
                    found.text(5),
                    {found.integer(1), Timestamp(Duration(found.integer(2))), found.text(3)},
                    found.integer(4) != 0});
  }
  return hits;
}

std::vector<std::pair<std::string, Timestamp>> find_due(Database& database, const std::string& class_name,
                                                        const std::string& list, Timestamp after, Timestamp until,
                                                        int64_t limit) {
  Query found = database.query(
      "SELECT record, due FROM entries INDEXED BY entries_by_due WHERE due > ? AND due <= ? AND class = ? AND list = ? "
      "ORDER BY due LIMIT ?",
      after, until, class_name, list, limit);
  std::vector<std::pair<std::string, Timestamp>> due;
  while (found.next()) due.emplace_back(found.text(0), Duration(found.integer(1)));
  return due;
}

InitialCounts count_entries(Database& database, const std::string& class_name, const std::vector<std::string>& lists) {
  // Counting a range is several times faster than grouping. The statement that stays open keeps one snapshot.
  Query held = database.query("SELECT 1 FROM progress");
  held.next();
  InitialCounts counts;
  for (const std::string& list : lists) {
    for (std::string from;;) {
      Query next = database.query("SELECT min(key) FROM entries WHERE class = ? AND list = ? AND key > ?", class_name,
                                  list, from);
      if (!next.next() || next.is_null(0)) break;
      const std::string initial(1, next.bytes(0).front());
      // No key has this character.
      from = initial + '\x7f';
      counts[list][initial[0]] =
          database.number("SELECT count(*) FROM entries WHERE class = ? AND list = ? AND key BETWEEN ? AND ?",
                          class_name, list, initial, from);
    }
  }
  return counts;
}

std::vector<IndexEntry> load_entries(Database& database, const std::string& record) {
  Query found = database.query(
      "SELECT record, list, class, key, rank, created_at, epoch, due FROM entries "
      "WHERE record = ?1 OR (record > ?1 || '/' AND record < ?1 || '0')",
      record);
  std::vector<IndexEntry> entries;
  while (found.next()) {
    entries.push_back({found.text(0),
                       found.text(1),
                       found.text(2),
                       found.text(3),
                       {found.integer(4), Timestamp(Duration(found.integer(5))), found.text(6)},
                       found.is_null(7) ? std::nullopt : std::optional(Timestamp(Duration(found.integer(7))))});
  }
  return entries;
}

std::vector<Dependency> find_dependents(Database& database, const Dependency& after, const std::string& last_field,
                                        int64_t last_version) {
  return read_dependencies(database.query(
      "SELECT * FROM dependents WHERE record = ? AND epoch = ? "
      "AND (field, version, by_record, by_epoch, by_seq) > (?, ?, ?, ?, ?) AND (field, version) <= (?, ?) "
      "ORDER BY field, version, by_record, by_epoch, by_seq LIMIT ?",
      after.on.record, after.on.epoch, after.field, after.version, after.by.chain.record, after.by.chain.epoch,
      after.by.seq, last_field, last_version, kDependentsPerQuery));
}

std::vector<Dependency> find_dependencies(Database& database, const ChainName& by, int64_t first, int64_t last) {
  return read_dependencies(
      database.query("SELECT * FROM dependents WHERE by_record = ? AND by_epoch = ? AND by_seq BETWEEN ? AND ?",
                     by.record, by.epoch, first, last));
}

ReferencePage load_references(Database& database, const std::string& cursor, int64_t log_end) {
  // A cursor is `r` and a position while paging through rows, and then `e` and an index entry's subject.
  if (!cursor.starts_with('e'))
    return row_references(database, cursor.empty() ? 0 : parse_integer(cursor.substr(1)).value_or(0), log_end);
  ReferencePage page;
  Query found = database.query(
      "SELECT DISTINCT record, epoch FROM (SELECT record, epoch FROM entries WHERE record > ? LIMIT ?) ORDER BY record",
      cursor.substr(1), kReferencesPerPage);
  while (found.next()) {
    const std::string subject = found.text(0);
    page.chains.push_back({{record_of_subject(subject), found.text(1)}});
    page.next = "e" + subject;
  }
  return page;
}

}  // namespace kslate::sqlite
