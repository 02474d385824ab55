#include "store/sqlite/labelled_reads.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "log/log.h"
#include "store/sqlite/caller_key_pages.h"

namespace kslate::sqlite {
namespace {

constexpr int64_t kBytesPerWeight = 128;
/// The log is trimmed by this many rows at a time, twice as fast as it grows.
constexpr int64_t kTrimmedRows = 64;
constexpr std::chrono::minutes kTidyingInterval{1};

/// One item of a row of `read_log`.
template <class Key = CallerKey, class Read = LabelledRead>
struct Logged {
  Key key;
  Read read;

  static void members(auto& self, auto&& visit) {
    visit("record", self.key.record);
    visit("identity", self.key.identity);
    visit("label", self.key.name);
    visit("read", self.read);
  }
};

/// A damaged row must not keep the store from opening.
std::vector<Logged<>> logged_in(std::string_view row) try {
  return unpack<std::vector<Logged<>>>(row);
} catch (const JsonError& error) {
  log(Level::kError, "reads_lost", {{"error", error.what()}});
  return {};
}

/// A text that sorts as the table does. No part of a key holds a control character.
std::string joined(const CallerKey& key) { return absl::StrCat(key.identity, "\n", key.name, "\n", key.record); }

CallerKey split(const std::string& text) {
  std::vector<std::string> parts = absl::StrSplit(text, absl::MaxSplits('\n', 2));
  return {std::move(parts.at(2)), std::move(parts[0]), std::move(parts[1])};
}

void delete_read(Database& database, const CallerKey& key) {
  database.run("DELETE FROM scoped_reads WHERE identity = ? AND label = ? AND record = ?", key.identity, key.name,
               key.record);
}

}  // namespace

void LabelledReads::add(Buffer::Arrivals& arrivals, const CallerKey& key, const LabelledRead& read) {
  Recent recent{read.last_used_at(), read.empty() ? "" : pack(read)};
  recent.packed.shrink_to_fit();
  arrivals.weight += 1 + std::ssize(recent.packed) / kBytesPerWeight;
  arrivals.entries.emplace_back(joined(key), std::move(recent));
}

void LabelledReads::recover(Database& database) {
  for (Query found = database.query("SELECT id, reads FROM read_log ORDER BY id"); found.next();) {
    log_.last = found.integer(0);
    Buffer::Arrivals arrivals;
    for (const auto& [key, read] : logged_in(found.bytes(1))) add(arrivals, key, read);
    recent_.recover(std::move(arrivals));
  }
}

std::map<CallerKey, LabelledRead> LabelledReads::load(Database& database, const std::set<CallerKey>& keys) const {
  std::map<CallerKey, LabelledRead> reads;
  for (const CallerKey& key : keys) {
    const bool is_recent = recent_.look([&](const Buffer::Entries& entries) {
      const auto found = entries.find(joined(key));
      if (found == entries.end()) return false;
      if (!found->second.packed.empty()) reads.emplace(key, unpack<LabelledRead>(found->second.packed));
      return true;
    });
    if (is_recent) continue;
    Query found = database.query("SELECT content FROM scoped_reads WHERE identity = ? AND label = ? AND record = ?",
                                 key.identity, key.name, key.record);
    if (found.next()) reads.emplace(key, unpack<LabelledRead>(found.bytes(0)));
  }
  return reads;
}

std::vector<std::string> LabelledReads::records_read(Database& database, const std::string& identity,
                                                     const std::string& label, Timestamp since, int64_t limit) const {
  std::set<std::string> records;
  recent_.look([&](const Buffer::Entries& entries) {
    const std::string prefix = joined({"", identity, label});
    for (auto entry = entries.lower_bound(prefix); entry != entries.end() && std::ssize(records) < limit; ++entry) {
      const auto& [key, recent] = *entry;
      if (!key.starts_with(prefix)) break;
      if (!recent.packed.empty() && recent.used_at >= since) records.insert(key.substr(prefix.size()));
    }
  });
  Query found = database.query("SELECT record FROM scoped_reads WHERE identity = ? AND label = ? AND at >= ?", identity,
                               label, since);
  while (std::ssize(records) < limit && found.next()) records.insert(found.text(0));
  return {records.begin(), records.end()};
}

std::vector<CallerKey> LabelledReads::before(Database& database, Timestamp time) const {
  std::vector<CallerKey> keys;
  const auto has_room = [&] { return std::ssize(keys) < kCallerKeysPerStep; };
  recent_.look([&](const Buffer::Entries& entries) {
    for (const auto& [key, recent] : entries) {
      if (recent.used_at < time && !recent.packed.empty() && has_room()) keys.push_back(split(key));
    }
  });
  Query found = database.query(
      "SELECT record, identity, label FROM scoped_reads WHERE at / 60000000 <= ?1 / 60000000 AND at < ?1", time);
  while (has_room() && found.next()) {
    CallerKey key = caller_key_in(found);
    const auto is_recent = [&](const Buffer::Entries& entries) { return entries.contains(joined(key)); };
    if (!recent_.look(is_recent)) keys.push_back(std::move(key));
  }
  return keys;
}

void LabelledReads::visit_all(Database& database, const CallerKeyPages<LabelledRead>& visit) const {
  const Buffer::Entries entries = recent_.look([](const Buffer::Entries& all) { return all; });
  visit_pages(database.query("SELECT record, identity, label, content FROM scoped_reads"), visit);
  std::map<CallerKey, LabelledRead> page;
  for (const auto& [key, recent] : entries) {
    if (!recent.packed.empty()) page[split(key)] = unpack<LabelledRead>(recent.packed);
    if (std::ssize(page) == kCallerKeysPerStep) visit(std::exchange(page, {}));
  }
  if (!page.empty()) visit(page);
}

bool LabelledReads::advance(Database& database, Buffer::Arrivals arrivals, int64_t head_start) {
  const auto save_one = [&](const std::string& text, const Recent& recent) {
    const CallerKey key = split(text);
    if (recent.packed.empty()) return delete_read(database, key);
    database.run("REPLACE INTO scoped_reads VALUES (?, ?, ?, ?, ?)", key.identity, key.name, key.record, recent.used_at,
                 Blob{recent.packed});
  };
  const std::optional<int64_t> swept = recent_.prepare(std::move(arrivals), log_.last, head_start, save_one);
  log_in_transaction_ = {log_.last, swept.value_or(log_.swept)};
  return swept.has_value();
}

bool LabelledReads::trim_log(Database& database, int64_t rows) const {
  // Oldest first, since a start applies what is left in order.
  return database.run("DELETE FROM read_log WHERE id IN (SELECT id FROM read_log WHERE id <= ? ORDER BY id LIMIT ?)",
                      log_in_transaction_.swept, rows) > 0;
}

void LabelledReads::save(Database& database, const std::map<CallerKey, LabelledRead>& reads) {
  Buffer::Arrivals arrivals;
  for (const auto& [key, read] : reads) add(arrivals, key, read);
  advance(database, std::move(arrivals), 0);
  if (reads.empty()) return;
  std::vector<Logged<const CallerKey&, const LabelledRead&>> logged;
  for (const auto& [key, read] : reads) {
    logged.push_back({key, read});
    // At once, so that no query of the table has to pass over it.
    if (read.empty()) delete_read(database, key);
  }
  database.run("INSERT INTO read_log VALUES (?, ?)", ++log_in_transaction_.last, Blob{pack(logged)});
  if (log_in_transaction_.last % (kTrimmedRows / 2) == 0) trim_log(database, kTrimmedRows);
}

bool LabelledReads::tidy(Database& database, Timestamp now) {
  const bool is_due = now >= next_tidying_;
  if (advance(database, {}, is_due ? Buffer::kStep : 0)) next_tidying_ = now + kTidyingInterval;
  return trim_log(database, kTrimmedRows) || now >= next_tidying_;
}

void LabelledReads::settle(Database& database) {
  advance(database, {}, kWholeSweep);
  trim_log(database, INT64_MAX);
}

void LabelledReads::saved() {
  log_ = log_in_transaction_;
  recent_.committed();
}

}  // namespace kslate::sqlite
