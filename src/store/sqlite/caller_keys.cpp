#include "store/sqlite/caller_keys.h"

#include "model/limits.h"

namespace kslate::sqlite {
namespace {

template <class Content>
void load_each(Database& database, const char* sql, const std::set<CallerKey>& keys,
               std::map<CallerKey, Content>& into) {
  for (const CallerKey& key : keys) {
    Query found = database.query(sql, key.record, key.identity, key.label);
    if (found.next()) into[key] = from_json<Content>(parse_json(found.text(0)));
  }
}

template <class Content>
std::map<CallerKey, Content> page_after(Database& database, const char* sql, const CallerKey& key) {
  std::map<CallerKey, Content> page;
  Query found = database.query(sql, key.record, key.identity, key.label, kCallerKeysPerStep);
  while (found.next())
    page[{found.text(0), found.text(1), found.text(2)}] = from_json<Content>(parse_json(found.text(3)));
  return page;
}

}  // namespace

void load_caller_keys(Database& database, const Wanted& wanted, Loaded& loaded) {
  load_each(database, "SELECT content FROM scoped_reads WHERE record = ? AND identity = ? AND label = ?", wanted.reads,
            loaded.reads);
  load_each(database, "SELECT content FROM requests WHERE record = ? AND identity = ? AND label = ?", wanted.requests,
            loaded.requests);
}

void save_caller_keys(Database& database, const Changes& changes) {
  for (const auto& [key, seen] : changes.reads) {
    // REPLACE would move the row, and so dirty a page of the index too.
    database.run("INSERT INTO scoped_reads VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET at = ?4, content = ?5",
                 key.record, key.identity, key.label, last_read_at(seen), compact(to_json(seen)));
  }
  for (const auto& [key, request] : changes.requests) {
    database.run("REPLACE INTO requests VALUES (?, ?, ?, ?, ?)", key.record, key.identity, key.label, request.at,
                 compact(to_json(request)));
  }
}

std::map<CallerKey, ScopedRead> load_scoped_reads_after(Database& database, const CallerKey& key) {
  return page_after<ScopedRead>(
      database,
      "SELECT record, identity, label, content FROM scoped_reads WHERE (record, identity, label) > (?, ?, ?) "
      "ORDER BY record, identity, label LIMIT ?",
      key);
}

std::map<CallerKey, Remembered> load_requests_after(Database& database, const CallerKey& key) {
  return page_after<Remembered>(
      database,
      "SELECT record, identity, label, content FROM requests WHERE (record, identity, label) > (?, ?, ?) "
      "ORDER BY record, identity, label LIMIT ?",
      key);
}

bool delete_old_caller_keys(Database& database, Timestamp now) {
  const int64_t reads =
      database.run("DELETE FROM scoped_reads WHERE rowid IN (SELECT rowid FROM scoped_reads WHERE at < ? LIMIT ?)",
                   now - limits::kInferenceWindow, kCallerKeysPerStep);
  const int64_t requests =
      database.run("DELETE FROM requests WHERE rowid IN (SELECT rowid FROM requests WHERE at < ? LIMIT ?)",
                   now - limits::kIdempotencyWindow, kCallerKeysPerStep);
  return std::max(reads, requests) == kCallerKeysPerStep;
}

}  // namespace kslate::sqlite
