#include "store/sqlite/kept_answers.h"

#include <numeric>

#include "base/crypto.h"
#include "model/limits.h"
#include "store/sqlite/caller_key_pages.h"

namespace kslate::sqlite {
namespace {

int64_t day_of(Timestamp time) { return time.time_since_epoch() / std::chrono::days(1); }

int64_t hash_of(const CallerKey& key) {
  const Hash hash = sha256({key.record, "\n", key.identity, "\n", key.name});
  const auto add = [](uint64_t number, unsigned char byte) { return number << 8 | byte; };
  return static_cast<int64_t>(std::accumulate(hash.begin(), hash.begin() + sizeof(int64_t), uint64_t{0}, add));
}

/// Calls `visit(day, hash, id)` for each answer that `request_hashes` may lack.
void visit_unindexed(Database& database, const auto& visit) {
  Query found = database.query(
      "SELECT record, identity, label, at, id FROM requests WHERE id > (SELECT indexed_requests FROM progress)");
  while (found.next())
    visit(day_of(Timestamp(Duration(found.integer(3)))), hash_of(caller_key_in(found)), found.integer(4));
}

void save_hash(Database& database, int64_t day, int64_t hash, int64_t id) {
  database.run("INSERT OR IGNORE INTO request_hashes VALUES (?, ?, ?)", day, hash, id);
}

std::optional<KeptAnswer> load_answer(Database& database, const CallerKey& key, int64_t id) {
  Query found =
      database.query("SELECT content FROM requests WHERE id = ? AND record = ? AND identity = ? AND label = ?", id,
                     key.record, key.identity, key.name);
  return found.next() ? std::optional(unpack<KeptAnswer>(found.text(0))) : std::nullopt;
}

}  // namespace

void KeptAnswers::recover(Database& database) {
  last_id_ = database.number("SELECT max(indexed_requests, coalesce((SELECT max(id) FROM requests), 0)) FROM progress");
  for (int64_t day = 0; (day = database.number("SELECT min(day) FROM request_hashes WHERE day > ?", day)) > 0;)
    days_.insert(day);
  Unindexed::Arrivals found;
  visit_unindexed(database, [&](int64_t day, int64_t hash, int64_t id) {
    days_.insert(day);
    found.entries.push_back({{day, hash, id}, {}});
    ++found.weight;
  });
  unindexed_.recover(std::move(found));
}

std::set<int64_t> KeptAnswers::ids_at(Database& database, int64_t day, int64_t hash) const {
  std::set<int64_t> ids;
  unindexed_.look([&](const Unindexed::Entries& entries) {
    const Place last{day, hash, INT64_MAX};
    for (auto entry = entries.lower_bound({day, hash}); entry != entries.end() && entry->first < last; ++entry)
      ids.insert(entry->first.id);
  });
  Query found = database.query("SELECT id FROM request_hashes WHERE day = ? AND hash = ?", day, hash);
  while (found.next()) ids.insert(found.integer(0));
  return ids;
}

std::map<CallerKey, KeptAnswer> KeptAnswers::load(Database& database, const std::set<CallerKey>& keys,
                                                  Timestamp now) const {
  std::map<CallerKey, KeptAnswer> answers;
  for (const CallerKey& key : keys) {
    const int64_t hash = hash_of(key);
    for (auto day = days_.lower_bound(day_of(now - limits::kIdempotencyWindow)); day != days_.end(); ++day) {
      for (const int64_t id : ids_at(database, *day, hash)) {
        if (auto answer = load_answer(database, key, id)) answers[key] = std::move(*answer);
      }
    }
  }
  return answers;
}

void KeptAnswers::save(Database& database, const std::map<CallerKey, KeptAnswer>& answers, int64_t head_start) {
  int64_t id = last_id_;
  Unindexed::Arrivals arrivals{.weight = std::ssize(answers)};
  for (const auto& [key, answer] : answers) {
    database.run("INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?)", ++id, key.record, key.identity, key.name, answer.at,
                 Blob{pack(answer)});
    days_.insert(day_of(answer.at));
    arrivals.entries.push_back({{day_of(answer.at), hash_of(key), id}, {}});
  }
  last_id_in_transaction_ = id;
  const auto indexed = unindexed_.prepare(std::move(arrivals), last_id_, head_start, [&](const Place& place, auto) {
    save_hash(database, place.day, place.hash, place.id);
  });
  if (indexed) database.run("UPDATE progress SET indexed_requests = ?", *indexed);
}

void KeptAnswers::saved() {
  last_id_ = last_id_in_transaction_;
  unindexed_.committed();
}

void index_kept_answers(Database& database) {
  visit_unindexed(database, std::bind_front(save_hash, std::ref(database)));
  database.run("UPDATE progress SET indexed_requests = coalesce((SELECT max(id) FROM requests), 0)");
}

void visit_kept_answers(Database& database, const CallerKeyPages<KeptAnswer>& visit) {
  visit_pages(database.query("SELECT record, identity, label, content FROM requests ORDER BY rowid"), visit);
}

bool delete_old_answers(Database& database, Timestamp now) {
  const Timestamp oldest = now - limits::kIdempotencyWindow;
  const int64_t answers =
      database.run("DELETE FROM requests WHERE id IN (SELECT id FROM requests ORDER BY id LIMIT ?) AND at < ?",
                   kCallerKeysPerStep, oldest);
  const int64_t hashes = database.run(
      "DELETE FROM request_hashes WHERE (day, hash, id) IN (SELECT * FROM request_hashes WHERE day < ? LIMIT ?)",
      day_of(oldest), kCallerKeysPerStep);
  // Commits are not quite in the order of their times, so a younger answer may stand among the old ones.
  return answers > kCallerKeysPerStep / 2 || hashes == kCallerKeysPerStep;
}

}  // namespace kslate::sqlite
