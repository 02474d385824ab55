#include <fmt/format.h>

#include <atomic>
#include <latch>

#include "engine/upkeep/migrate.h"
#include "engine/upkeep/worker.h"
#include "sites.h"

namespace kslate {
namespace {

class AnyStore : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { site_ = new_site(GetParam()); }

  void open(const std::string& more_spec = "") {
    engine_.reset();
    engine_.emplace(site_->open(), 100000);
    engine_->classes().install(policy_of("{" + more_spec + R"(fields: {log: {mode: append}, work: {mode: task}},
      roles: {r: {identities: ["apikey:a"], read: ["*"], write: ["*"], claim: ["*"]}}})"),
                               "test");
  }

  void pass(Duration time) { site_->pass(time); }
  static Call on(Op operation, int record, std::string field = "", const std::string& body = "") {
    return {.op = operation,
            .class_name = "things",
            .id = std::to_string(record),
            .field = std::move(field),
            .members = members_of(body)};
  }
  Json run(Call call) { return ask(*engine_, who_, std::move(call)); }

  /// Appends to each of the records in turn, with the writes sharing commits.
  void append(int records, int writes) {
    std::latch answered(writes);
    std::atomic<int> refused = 0;
    for (int number = 0; number < writes; ++number) {
      engine_->submit({who_},
                      decode(on(op<api::Append>(), number % records, "log", fmt::format(R"({{"value": {}}})", number))),
                      [&](const Reply& reply) {
                        refused += reply.refusal ? 1 : 0;
                        answered.count_down();
                      });
    }
    answered.wait();
    ASSERT_EQ(refused, 0);
  }

  int64_t verified_rows(Engine& engine) {
    int64_t rows = 0;
    Call call{.op = op<api::VerifyStore>()};
    do {
      const Json page = ask(engine, who_, call);
      rows += page.at("rows").as_int64();
      call.members.set("cursor", page.text("next"));
    } while (!call.members.text("cursor").empty());
    return rows;
  }

  /// The store's files as a crash would leave them.
  static void copy_as_crashed(const std::filesystem::path& store, const std::filesystem::path& copy) {
    sqlite::back_up(store, copy);
    sqlite::Database(copy / "kslate.db", sqlite::Database::Mode::kWrite).run("UPDATE origin SET is_copy = 0");
  }

  void work() {
    for (Upkeep upkeep(*engine_); upkeep.step();) {
    }
  }

  std::unique_ptr<Site> site_;
  PrincipalPtr who_ = std::make_shared<Principal>(Principal{"apikey:a"});
  std::optional<Engine> engine_;
};

class EmbeddedStore : public AnyStore {};

INSTANTIATE_TEST_SUITE_P(On, AnyStore, testing::Values("embedded", "postgres"));
INSTANTIATE_TEST_SUITE_P(On, EmbeddedStore, testing::Values("embedded"));

TEST_P(EmbeddedStore, ACopyTakenAtAnyPointOfASweepHoldsEveryRow) {
  const auto& site = dynamic_cast<EmbeddedSite&>(*site_);
  open();
  int64_t written = 0;
  // The first sweep starts at 4,096 rows, and takes about as many more as there are records.
  for (const int writes : {1000, 3600, 1500}) {
    append(1000, writes);
    written += writes;
    const auto copy = site.folder.path / std::to_string(written);
    copy_as_crashed(site.folder.path / "store", copy);
    Engine recovered(open_sqlite_store(copy));
    EXPECT_EQ(verified_rows(recovered), written);
    EXPECT_EQ(site.number("SELECT settled FROM progress") > 0, written == 6100);
  }
}

TEST_P(EmbeddedStore, CrashesInARowLoseNoRowOfRecordsThatNobodyTouchedInBetween) {
  const auto& site = dynamic_cast<EmbeddedSite&>(*site_);
  const auto store = site.folder.path / "store";
  open();
  int64_t written = 0;
  // The later writes go to a few records. They take the sweep to its middle, and then past its end.
  for (const auto& [records, writes] : {std::pair(900, 900), {900, 2700}, {3, 900}, {3, 1500}, {3, 10}}) {
    append(records, writes);
    written += writes;
    copy_as_crashed(store, site.folder.path / "crashed");
    engine_.reset();
    std::filesystem::remove_all(store);
    std::filesystem::rename(site.folder.path / "crashed", store);
    Engine snapshot(open_sqlite_snapshot(store));
    EXPECT_EQ(verified_rows(snapshot), written);
    EXPECT_EQ(ask(snapshot, who_, on(op<api::GetField>(), 899, "log")).at("version"), Json(written == 900 ? 1 : 4));
    EXPECT_EQ(site.number("SELECT settled FROM progress") > 0, written >= 6000);
    open();
  }
}

TEST_P(AnyStore, PagesAnAppendFieldAcrossBlocksBeforeAndAfterARestart) {
  open();
  append(1, 130);
  for (int round = 0; round < 2; ++round, open()) {
    for (const int after : {0, 31, 32, 63, 127, 128}) {
      Call call = on(op<api::GetField>(), 0, "log");
      call.members = Json::object({{"after", after}, {"limit", 2}});
      const Json entries = run(call).at("entries");
      EXPECT_EQ(entries.as_array().at(0).at("value"), Json(after));
      EXPECT_EQ(entries.as_array().at(1).at("value"), Json(after + 1));
    }
  }
}

TEST_P(AnyStore, TheWorkerLeavesNothingOfADeletedRecord) {
  open("ttl: {after: 1h}, ");
  append(3, 1000);
  Call claim = on(op<api::Claim>(), 0, "work");
  claim.idempotency_key = "k";
  run(claim);
  Call read = on(op<api::GetRecord>(), 0);
  read.label = "s";
  run(read);
  pass(std::chrono::minutes(6));
  EXPECT_EQ(engine_->store().lapsed_leases_by_class()["things"], 1);
  // The rows, the state, the index entries, the key and the read.
  work();
  EXPECT_GT(site_->entries(), 1001 + 3 + 2);
  EXPECT_EQ(engine_->store().records_read("apikey:a", "s", Timestamp(), 2).size(), 1);
  EXPECT_TRUE(engine_->store().may_have_answer({"things/0", "apikey:a", "k"}));
  pass(std::chrono::hours(25));
  work();
  EXPECT_EQ(site_->entries(), 0);
}

TEST_P(AnyStore, ThePositionsOfDeletedRowsAreNotUsedAgain) {
  open("ttl: {after: 1h}, ");
  append(1, 40);
  const int64_t end = engine_->store().log_end();
  pass(std::chrono::hours(2));
  work();
  open();
  append(1, 1);
  EXPECT_EQ(engine_->store().log_end(), end + 1);
}

TEST_P(AnyStore, AWriteProlongsARecordPastTheExpiryThatWasSaved) {
  open("ttl: {after: 1h, from: last_write}, ");
  append(1, 1);
  pass(std::chrono::minutes(50));
  append(1, 1);
  pass(std::chrono::minutes(50));
  work();
  EXPECT_EQ(run(on(op<api::GetRecord>(), 0)).at("record_version"), Json(2));
  EXPECT_TRUE(engine_->store().due_to_expire(1).empty());
}

TEST_P(AnyStore, AWriteAfterExpiryArchivesTheOldEpoch) {
  open("ttl: {after: 1h, onExpire: archive}, ");
  append(1, 40);
  const Json old_epoch = run(on(op<api::GetRecord>(), 0)).at("epoch");
  pass(std::chrono::hours(2));
  append(1, 2);
  open("ttl: {after: 1h, onExpire: archive}, ");
  EXPECT_NE(run(on(op<api::GetRecord>(), 0)).at("epoch"), old_epoch);
  EXPECT_EQ(run(on(op<api::GetArchive>(), 0)).at("snapshot").at("epoch"), old_epoch);
  EXPECT_EQ(verified_rows(*engine_), 42);
}

TEST_P(AnyStore, MigratesLongAndManyChainsToTheOtherKind) {
  open("ttl: {after: 1h, onExpire: archive}, ");
  append(1, 9000);
  pass(std::chrono::hours(2));
  append(250, 500);
  const auto other = new_site(GetParam() == "embedded" ? "postgres" : "embedded");
  other->pass(std::chrono::hours(2));
  const Tally moved = migrate_store(engine_->store(), *other->open(), [](std::string_view, Tally) {});
  EXPECT_EQ(moved, (Tally{251, 9500}));
  Engine copy(other->open());
  for (const Op read : {op<api::GetArchive>(), op<api::GetRecord>(), op<api::History>()})
    EXPECT_EQ(ask(copy, who_, on(read, 0)), run(on(read, 0)));
}

TEST_P(AnyStore, AMigrationNoticesAWriteToItsSource) {
  open();
  append(2, 2);
  const auto other = new_site("postgres");
  const auto write_meanwhile = [&](std::string_view stage, Tally) {
    if (stage == "copied") append(1, 1);
  };
  EXPECT_THROW(migrate_store(engine_->store(), *other->open(), write_meanwhile), std::runtime_error);
  EXPECT_TRUE(other->open()->class_revisions(0).empty());
}

TEST_P(AnyStore, TimesRiseEvenIfTheClockGoesBack) {
  open();
  append(1, 1);
  site_->step(-std::chrono::hours(1));
  append(1, 1);
  const Json rows = run(on(op<api::History>(), 0)).at("rows");
  EXPECT_GT(rows.as_array().at(0).text("at"), rows.as_array().at(1).text("at"));
}

}  // namespace
}  // namespace kslate
