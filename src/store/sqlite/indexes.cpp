#include "store/sqlite/indexes.h"

#include "model/names.h"

namespace kslate::sqlite {

void save_indexes(Database& database, const ChainChange& change) {
  const RecordState& state = *change.after;
  if (change.clears_index()) database.run("DELETE FROM entries WHERE record = ?", state.record);
  // The entries of its rows: '0' is the character after '/'.
  if (change.retires())
    database.run("DELETE FROM entries WHERE record > ?1 || '/' AND record < ?1 || '0'", state.record);
  for (const IndexEntry& entry : change.index) {
    if (entry.key) {
      database.run("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", entry.subject(state.record), entry.list,
                   class_of(state.record), *entry.key, entry.rank, state.created_at.value_or(Timestamp()), state.epoch,
                   entry.due);
    } else {
      database.run("DELETE FROM entries WHERE record = ? AND list = ?", entry.subject(state.record), entry.list);
    }
  }
  for (const auto& [row, premise] : dependencies_of(change)) {
    database.run("INSERT OR IGNORE INTO dependents VALUES (?, ?, ?, ?, ?, ?, ?)", premise.record, premise.epoch,
                 premise.field, premise.version, row->record, row->epoch, row->seq);
  }
  if (change.fate == Fate::kDiscarded) {
    database.run("DELETE FROM dependents WHERE record = ? AND epoch IN (?, '')", state.record, state.epoch);
  }
}

std::vector<IndexHit> find_entries(Database& database, const IndexQuery& query) {
  Json also = Json::object();
  for (const auto& [list, key] : query.also) also.add(list, key);
  Query found = database.query(
      "SELECT record, rank, created_at, epoch FROM entries AS entry WHERE class = ? AND list = ? AND key = ? "
      "AND (rank, created_at, epoch) > (?, ?, ?) AND rank < ? AND coalesce(due, 0) <= ? "
      "AND NOT EXISTS (SELECT 1 FROM json_each(?) AS wanted WHERE NOT EXISTS ("
      "  SELECT 1 FROM entries WHERE record = entry.record AND list = wanted.key AND +key = wanted.value)) "
      "ORDER BY rank, created_at, epoch LIMIT ?",
      query.class_name, query.list, query.key, query.after.rank, query.after.created_at, query.after.epoch,
      query.rank_below, query.due_by, compact(also), query.limit);
  std::vector<IndexHit> hits;
  while (found.next()) {
    hits.push_back({found.text(0), {found.integer(1), Timestamp(Duration(found.integer(2))), found.text(3)}});
  }
  return hits;
}

std::vector<RowAddress> find_dependents(Database& database, const RecordState& chain, const RowRange& versions) {
  Query found = database.query(
      "SELECT by_record, by_epoch, by_seq FROM dependents WHERE record = ? AND epoch = ? AND field = ? "
      "AND version BETWEEN ? AND ? LIMIT ?",
      chain.record, chain.epoch, versions.field, versions.first, versions.last, kDependentsPerQuery);
  std::vector<RowAddress> addresses;
  while (found.next()) addresses.push_back({{found.text(0), found.text(1)}, found.integer(2)});
  return addresses;
}

}  // namespace kslate::sqlite
