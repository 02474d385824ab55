#pragma once

#include <absl/strings/str_replace.h>

#include <atomic>

#include "engine/engine.h"
#include "store/postgres/connection.h"
#include "store/postgres/postgres_store.h"
#include "store/sqlite/layout.h"
#include "store/sqlite/sqlite_store.h"
#include "support.h"

namespace kslate {

inline std::atomic<Timestamp> test_time;
/// What the tests have added to the machine's uptime.
inline std::atomic<Duration> test_uptime;

/// The answer or the refusal.
inline Json ask(Engine& engine, PrincipalPtr who, Call call) {
  return engine.run({std::move(who)}, decode(std::move(call))).document();
}

/// An empty store, with a clock that the test moves.
class Site {
 public:
  virtual ~Site() = default;
  virtual std::unique_ptr<Store> open() = 0;
  void pass(Duration time) {
    test_uptime = test_uptime.load() + time;
    step(time);
  }
  /// Sets the wall clock, though no time has passed.
  virtual void step(Duration time) = 0;
  /// Runs a statement on its tables, which it names with no schema.
  virtual void tamper(const std::string& statement) = 0;
  /// How many entries its tables hold, classes aside.
  virtual int64_t entries() = 0;
};

class EmbeddedSite final : public Site {
 public:
  EmbeddedSite() { test_time = system_now(); }
  std::unique_ptr<Store> open() override {
    return open_sqlite_store(folder.path / "store",
                             {[] { return test_time.load(); }, [] { return test_uptime.load(); }}, 4096);
  }
  void step(Duration time) override { test_time = test_time.load() + time; }
  void tamper(const std::string& statement) override {
    sqlite::Database(folder.path / "store/kslate.db", sqlite::Database::Mode::kWrite).script(statement.c_str());
  }
  int64_t entries() override {
    return number(
        "SELECT (SELECT count(*) FROM rows) + (SELECT count(*) FROM blocks) + (SELECT count(*) FROM chains) + "
        "(SELECT count(*) FROM entries) + (SELECT count(*) FROM scoped_reads WHERE record != '/forgotten') + (SELECT "
        "count(*) FROM requests)");
  }
  int64_t number(const char* sql) const { return sqlite::open_reader(folder.path / "store")->number(sql); }

  ScratchFolder folder;
};

/// An empty database, in which a clock that can be moved hides the built-in one.
class PostgresSite final : public Site {
 public:
  PostgresSite() {
    if (!unused_.empty()) {
      db_.emplace(url_ = std::move(unused_.back()));
      unused_.pop_back();
      db_->run(db_->sql(
          "SET client_min_messages = warning; DROP SCHEMA IF EXISTS kslate CASCADE; UPDATE skew SET ahead = '0'"));
      return;
    }
    const char* server = std::getenv("KSLATE_TEST_POSTGRES");  // NOLINT(concurrency-mt-unsafe)
    if (server == nullptr) throw std::runtime_error("run these tests through scripts/postgres_server.py");
    const std::string name = "test_" + random_hex(8);
    postgres::Connection admin(server);
    admin.run(admin.sql("CREATE DATABASE {}", admin.sql(name)));
    admin.run(admin.sql("ALTER DATABASE {} SET search_path = public, pg_catalog", admin.sql(name)));
    url_ = fmt::format("{}?dbname={}", server, name);
    db_.emplace(url_);
    db_->run(
        db_->sql("CREATE TABLE skew AS SELECT interval '0' AS ahead;"
                 "CREATE FUNCTION clock_timestamp() RETURNS timestamptz RETURN pg_catalog.clock_timestamp() + (SELECT "
                 "ahead FROM skew)"));
  }
  ~PostgresSite() override { unused_.push_back(url_); }
  std::unique_ptr<Store> open() override {
    return open_postgres_store(url_, true, {.uptime = [] { return system_uptime() + test_uptime.load(); }});
  }
  void tamper(const std::string& statement) override {
    db_->run(db_->sql("SET LOCAL search_path = kslate; " + absl::StrReplaceAll(statement, {{"{", "{{"}, {"}", "}}"}})));
  }
  void step(Duration time) override {
    db_->run(db_->sql("UPDATE skew SET ahead = ahead + {} * interval '1 microsecond'", time.count()));
  }
  int64_t entries() override {
    int64_t total = db_->query("SELECT count(*) FROM kslate.scoped_reads WHERE record != '/forgotten'").integer(0, 0);
    for (const char* table : {"rows", "records", "retired", "entries", "feed", "requests"}) {
      total += db_->query("SELECT count(*) FROM kslate.{}", db_->sql(table)).integer(0, 0);
    }
    return total;
  }

 private:
  /// The URLs of earlier tests' databases, since emptying one is much quicker than making one.
  static inline std::vector<std::string> unused_;
  std::string url_;
  std::optional<postgres::Connection> db_;
};

inline std::unique_ptr<Site> new_site(const std::string& kind) {
  if (kind == "embedded") return std::make_unique<EmbeddedSite>();
  return std::make_unique<PostgresSite>();
}

}  // namespace kslate
