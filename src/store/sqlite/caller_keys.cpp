#include "store/sqlite/caller_keys.h"

#include "model/limits.h"

namespace kslate::sqlite {
namespace {

template <class Content>
void load_each(Database& database, const char* sql, const std::set<CallerKey>& keys,
               std::map<CallerKey, Content>& into) {
  for (const CallerKey& key : keys) {
    Query found = database.query(sql, key.record, key.identity, key.name);
    if (found.next()) into[key] = from_json<Content>(parse_json(found.text(0)));
  }
}

template <class Content>
std::map<CallerKey, Content> page_after(Database& database, const char* sql, const CallerKey& key) {
  std::map<CallerKey, Content> page;
  Query found = database.query(sql, key.record, key.identity, key.name, kCallerKeysPerStep);
  while (found.next())
    page[{found.text(0), found.text(1), found.text(2)}] = from_json<Content>(parse_json(found.text(3)));
  return page;
}

}  // namespace

void load_caller_keys(Database& database, const Wanted& wanted, Loaded& loaded) {
  load_each(database, "SELECT content FROM scoped_reads WHERE record = ? AND identity = ? AND label = ?", wanted.reads,
            loaded.reads);
  load_each(database, "SELECT content FROM requests WHERE record = ? AND identity = ? AND label = ?",
            wanted.kept_answers, loaded.kept_answers);
}

void save_caller_keys(Database& database, const Changes& changes) {
  for (const auto& [key, seen] : changes.reads) {
    if (seen.empty()) {
      database.run("DELETE FROM scoped_reads WHERE record = ? AND identity = ? AND label = ?", key.record, key.identity,
                   key.name);
      continue;
    }
    // REPLACE would move the row, and so dirty a page of the index too.
    database.run("INSERT INTO scoped_reads VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET at = ?4, content = ?5",
                 key.record, key.identity, key.name, seen.last_used_at(), compact(to_json(seen)));
  }
  for (const auto& [key, request] : changes.kept_answers) {
    database.run("REPLACE INTO requests VALUES (?, ?, ?, ?, ?)", key.record, key.identity, key.name, request.at,
                 compact(to_json(request)));
  }
}

std::map<CallerKey, LabelledRead> load_labelled_reads_after(Database& database, const CallerKey& key) {
  return page_after<LabelledRead>(
      database,
      "SELECT record, identity, label, content FROM scoped_reads WHERE (record, identity, label) > (?, ?, ?) "
      "ORDER BY record, identity, label LIMIT ?",
      key);
}

std::map<CallerKey, KeptAnswer> load_kept_answers_after(Database& database, const CallerKey& key) {
  return page_after<KeptAnswer>(
      database,
      "SELECT record, identity, label, content FROM requests WHERE (record, identity, label) > (?, ?, ?) "
      "ORDER BY record, identity, label LIMIT ?",
      key);
}

std::vector<std::string> load_records_read(Database& database, const std::string& identity, const std::string& label,
                                           Timestamp since, int64_t limit) {
  std::vector<std::string> records;
  Query found = database.query("SELECT record FROM scoped_reads WHERE identity = ? AND label = ? AND at >= ? LIMIT ?",
                               identity, label, since, limit);
  while (found.next()) records.push_back(found.text(0));
  return records;
}

std::vector<CallerKey> load_reads_before(Database& database, Timestamp time) {
  std::vector<CallerKey> keys;
  Query found =
      database.query("SELECT record, identity, label FROM scoped_reads WHERE at < ? LIMIT ?", time, kCallerKeysPerStep);
  while (found.next()) keys.push_back({found.text(0), found.text(1), found.text(2)});
  return keys;
}

bool delete_old_answers(Database& database, Timestamp now) {
  return database.run("DELETE FROM requests WHERE rowid IN (SELECT rowid FROM requests WHERE at < ? LIMIT ?)",
                      now - limits::kIdempotencyWindow, kCallerKeysPerStep) == kCallerKeysPerStep;
}

}  // namespace kslate::sqlite
