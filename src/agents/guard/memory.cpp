#include "agents/guard/memory.h"

namespace kslate::agents {
namespace {

// A power cut ends every session too, so a commit need not wait for the disk.
constexpr const char* kSchema = R"(
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS agents (name TEXT PRIMARY KEY, active_at INTEGER, state TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, digest TEXT, author TEXT, changed_at INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS texts (digest TEXT PRIMARY KEY, text TEXT);
CREATE TABLE IF NOT EXISTS readings (agent TEXT, path TEXT, seen TEXT, told TEXT, watched INTEGER, cause TEXT,
                                     PRIMARY KEY (agent, path)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS readers ON readings (path);
CREATE INDEX IF NOT EXISTS watching ON readings (agent, cause) WHERE watched;
)";

std::vector<Reading> readings_in(sqlite::Query rows) {
  std::vector<Reading> readings;
  while (rows.next())
    readings.push_back({rows.text(0), rows.text(1), rows.text(2), rows.text(3), rows.integer(4) != 0, rows.text(5)});
  return readings;
}

}  // namespace

Memory::Memory(const std::filesystem::path& file) : database_(file, sqlite::Database::Mode::kWriteUnsynced) {
  database_.script(kSchema);
}

void Memory::forget_before(Timestamp time) {
  database_.run("DELETE FROM agents WHERE active_at < ?", time);
  database_.script(R"(
DELETE FROM readings WHERE agent NOT IN (SELECT name FROM agents);
DELETE FROM files WHERE path NOT IN (SELECT path FROM readings);
DELETE FROM texts WHERE digest NOT IN
  (SELECT seen FROM readings UNION SELECT told FROM readings UNION SELECT digest FROM files);)");
}

Agents Memory::agents() {
  Agents agents;
  for (sqlite::Query rows = database_.query("SELECT name, state FROM agents"); rows.next();)
    agents.emplace(rows.text(0), from_json<Agent>(parse_json(rows.text(1))));
  return agents;
}

void Memory::save(const Agent& agent) {
  database_.run("REPLACE INTO agents VALUES (?, ?, ?)", agent.name, agent.active_at, compact(to_json(agent)));
}

std::optional<KnownFile> Memory::file(const std::string& path) {
  sqlite::Query row = database_.query("SELECT digest, author, changed_at FROM files WHERE path = ?", path);
  if (!row.next()) return std::nullopt;
  return KnownFile{row.text(0), row.text(1), Timestamp(Duration(row.integer(2)))};
}

void Memory::save(const std::string& path, const KnownFile& file) {
  database_.run("REPLACE INTO files VALUES (?, ?, ?, ?)", path, file.digest, file.author, file.changed_at);
}

std::vector<std::string> Memory::watched_paths() {
  std::vector<std::string> paths;
  for (sqlite::Query rows = database_.query("SELECT DISTINCT path FROM readings WHERE watched"); rows.next();)
    paths.push_back(rows.text(0));
  return paths;
}

std::optional<std::string> Memory::text(const std::string& digest) {
  if (digest.empty()) return "";
  sqlite::Query row = database_.query("SELECT text FROM texts WHERE digest = ?", digest);
  return row.next() ? std::optional(row.text(0)) : std::nullopt;
}

void Memory::save_text(const std::string& digest, const std::string& text) {
  database_.run("INSERT OR IGNORE INTO texts VALUES (?, ?)", digest, text);
}

std::optional<Reading> Memory::reading(const std::string& agent, const std::string& path) {
  const auto found = readings_in(database_.query("SELECT * FROM readings WHERE agent = ? AND path = ?", agent, path));
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::vector<Reading> Memory::readings_of_file(const std::string& path) {
  return readings_in(database_.query("SELECT * FROM readings WHERE path = ?", path));
}

std::vector<Reading> Memory::watched_by(const std::string& agent) {
  return readings_in(database_.query("SELECT * FROM readings INDEXED BY watching WHERE agent = ? AND watched", agent));
}

std::vector<Reading> Memory::news_for(const std::string& agent) {
  return readings_in(
      database_.query("SELECT * FROM readings INDEXED BY watching WHERE agent = ? AND watched AND cause > ''", agent));
}

void Memory::save(const Reading& reading) {
  database_.run("REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?)", reading.agent, reading.path, reading.seen,
                reading.told, int64_t{reading.is_watched}, reading.cause);
}

void Memory::unwatch(const std::string& agent) {
  database_.run("UPDATE readings INDEXED BY watching SET watched = 0 WHERE agent = ? AND watched", agent);
}

}  // namespace kslate::agents
