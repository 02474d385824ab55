#include "engine/upkeep/migrate.h"
#include "engine/upkeep/restore.h"
#include "fleet.h"

namespace kslate {
namespace {

using namespace std::chrono_literals;

KSLATE_ON_BOTH_STORES(Lives);

TEST_P(Lives, TheFeedKeepsTheOrderOfABatchAfterTheClockIsSetBack) {
  put({}, "old", "note", 1);
  site_->step(-1h);
  send({}, op<api::Transaction>(), "", "", R"({"writes": [
      {"op": "put", "record": "things/old", "field": "note", "value": 2},
      {"op": "put", "record": "things/new", "field": "note", "value": 2}]})");
  ASSERT_EQ(engine_->store().log_end(), 3);
  EXPECT_EQ(parse_json(engine_->store().leaves(3, 3).front().header).text("record"), "things/new");
}

TEST_P(Lives, TwoRestoresOfOneBackupGiveOtherVersionsThoughTheClockShowsTheSame) {
  put({}, "t", "note", 1);
  // The backup's last restore is then ahead of the clock.
  Origin backup = engine_->store().origin();
  backup.version_floor = (system_now() + 24h).time_since_epoch().count();
  backup.is_copy = true;
  std::set<int64_t> floors;
  for (int restores = 0; restores < 2; ++restores) {
    ASSERT_TRUE(engine_->store().replace_origin(engine_->store().origin().generation, backup));
    complete_restore(engine_->store());
    floors.insert(engine_->store().origin().version_floor);
  }
  EXPECT_EQ(floors.size(), 2);
  EXPECT_GT(*floors.begin(), backup.version_floor);
}

TEST_P(Lives, NoVersionOfAnEarlierLifeFitsALaterOne) {
  for (const std::string action : {"delete", "archive"}) {
    for (const bool worker_comes : {false, true}) {
      open("ttl: {after: 1h, onExpire: " + action + "}, ");
      const std::string id = fmt::format("{}-{}", action, worker_comes);
      put({}, id, "plan", "first", expecting(0));
      claim({}, id);
      site_->pass(2h);
      if (worker_comes) work();

      EXPECT_EQ(outcome(put({}, id, "plan", "late", expecting(1))), "STALE");
      EXPECT_EQ(version(put({}, id, "plan", "second", expecting(0))), 3);
      EXPECT_EQ(version(claim({}, id)), 3);
      EXPECT_EQ(outcome(put({}, id, "plan", "late", expecting(1))), "STALE");
      EXPECT_EQ(outcome(append({}, id, on("plan", 1))), "STALE_PREMISE");
      EXPECT_EQ(outcome(append({}, "other", on("plan", 1, id))), "STALE_PREMISE");
      EXPECT_EQ(outcome(append({}, id, on("work", 1, "", kFence))), "STALE_PREMISE");
      EXPECT_EQ(outcome(read({}, id, {{"at", "1"}})), "NOT_FOUND");
    }
  }
  EXPECT_EQ(verified(), "OK");
}

TEST_P(Lives, AMigrationKeepsTheVersionsOfDeletedRecordsOutOfUse) {
  open("ttl: {after: 1h}, ");
  append({}, "t");
  site_->pass(2h);
  work();
  move_to_the_other_store();
  EXPECT_EQ(version(append({}, "t")), 2);
}

TEST_P(Lives, ATransactionCountsItsOwnWritesAcrossAJump) {
  open("ttl: {after: 1h}, ");
  for (int count = 0; count < 5; ++count) append({}, "t");
  site_->pass(2h);
  const auto write = [](int expected) {
    return fmt::format(R"({{"op": "put", "record": "things/t", "field": "plan", "value": 1, "expected_version": {}}})",
                       expected);
  };
  EXPECT_EQ(
      outcome(send({}, op<api::Transaction>(), "", "", fmt::format(R"({{"writes": [{}, {}]}})", write(0), write(0)))),
      "STALE");
  EXPECT_EQ(
      outcome(send({}, op<api::Transaction>(), "", "", fmt::format(R"({{"writes": [{}, {}]}})", write(0), write(1)))),
      "OK");
}

TEST_P(Lives, AListIsWholeAcrossARestore) {
  for (int count = 0; count < 40; ++count) append({}, "t");
  mark_as_copy(engine_->store());
  EXPECT_EQ(outcome(append({}, "t")), "UNAVAILABLE");
  complete_restore(engine_->store());
  const int64_t jumped = version(append({}, "t"));
  for (int count = 0; count < 39; ++count) append({}, "t");
  put({}, "t", "note", 1, on("log", jumped + 39));

  for (int round = 0; round < 2; ++round, open()) {
    EXPECT_EQ(field_of("t", "log").at("entries").as_array().size(), 80);
    EXPECT_EQ(field_of("t", "log").find("truncated"), nullptr);
    for (const char* after : {"39", "40", "500"}) {
      const Json page = send({}, op<api::GetField>(), "t", "log", "", {{"after", after}, {"limit", "2"}});
      EXPECT_EQ(version(page.at("entries").as_array().at(1)), jumped + (after == std::string("39") ? 0 : 1));
    }
    EXPECT_EQ(send({}, op<api::Why>(), "t", "note").at("premises").as_array().size(), 80);
    EXPECT_EQ(send({}, op<api::Impact>(), "t", "log", "", {{"version", "1"}}).at("dependents").as_array().size(), 1);
    EXPECT_EQ(outcome(send({}, op<api::Why>(), "t", "log", "", {{"version", "41"}})), "NOT_FOUND");
    EXPECT_EQ(verified(), "OK");
  }
}

TEST_P(Lives, ARestoreEndsClaimsGrantsCursorsAndLabelledReads) {
  const int64_t fence = version(claim({}, "t"));
  grant("t", 600);
  put({}, "t", "note", 1);
  read({"b", "turn"}, "t");
  const std::string cursor(send({}, op<api::History>(), "t", "", "", {{"limit", "1"}}).text("next"));
  site_->pass(1s);
  mark_as_copy(engine_->store());
  const Restored restored = complete_restore(engine_->store()).value();
  EXPECT_EQ(std::pair(restored.claims, restored.grants), (std::pair<int64_t, int64_t>(1, 1)));
  EXPECT_FALSE(complete_restore(engine_->store()));

  EXPECT_EQ(spend("t").text("reason"), "revoked");
  EXPECT_EQ(outcome(append({}, "t", on("work", fence, "", kFence))), "STALE_PREMISE");
  EXPECT_EQ(outcome(send({}, op<api::History>(), "t", "", "", {{"cursor", cursor}})), "MALFORMED");
  for (const char* label : {"turn", "first used after the backup"})
    EXPECT_EQ(append({"b", label}, "t").text("reason"), "forgotten");
  EXPECT_EQ(send({}, op<api::ClaimNext>(), "", "work").text("record"), "things/t");
  EXPECT_EQ(verified(), "OK");
}

KSLATE_ON_BOTH_STORES(ClockSteps);

TEST_P(ClockSteps, LeasesGrantsAndLifetimesLastAsLongAsTheySay) {
  open("ttl: {after: 1000s}, ");
  for (const Duration step : {Duration(-1h), Duration(3h), Duration(-2h)}) {
    const std::string id = std::to_string(step.count());
    const auto until = [&] { return *parse_time(field_of(id, "work").text("lease_expires_at")); };
    const Json held = claim({}, id);
    grant(id, 600);
    EXPECT_EQ(until(), parse_time(held.text("lease_expires_at")));
    const Timestamp before = until();
    site_->step(step);
    site_->pass(590s);

    EXPECT_LT(std::chrono::abs(until() - before - step), 1s);
    EXPECT_EQ(field_of(id, "work").text("state"), "held");
    EXPECT_EQ(parse_time(claim({"b"}, id).text("lease_expires_at")), until());
    open("ttl: {after: 1000s}, ");
    site_->pass(20s);
    EXPECT_EQ(field_of(id, "work").text("state"), "lapsed");
    EXPECT_EQ(spend(id).text("reason"), "expired");
    EXPECT_EQ(claim({"b"}, id).text("op"), "takeover");
    EXPECT_EQ(verified(), "OK");
    site_->pass(400s);
    EXPECT_EQ(outcome(read({}, id)), "NOT_FOUND");
  }
}

TEST_P(ClockSteps, ARowFromTheFutureDoesNotEndALease) {
  claim({}, "t");
  site_->step(1h);
  append({}, "t");
  site_->step(-1h);
  EXPECT_EQ(field_of("t", "work").text("state"), "held");
  EXPECT_EQ(outcome(claim({"b"}, "t")), "HELD");
  claim({}, "t", R"({"lease_seconds": 10, "renew": true})");
  site_->pass(11s);
  EXPECT_EQ(outcome(claim({"b"}, "t")), "OK");
}

TEST_P(ClockSteps, RowsShowTheWallClock) {
  append({}, "before");
  site_->step(5h);
  append({}, "after");
  const auto time_of = [&](const char* id) { return *parse_time(read({}, id).text("created_at")); };
  EXPECT_LT(std::chrono::abs(time_of("after") - time_of("before") - 5h), 1min);
}

}  // namespace
}  // namespace kslate
