#include <latch>

#include "engine/wait/offers.h"
#include "engine/wait/record_log.h"
#include "fleet.h"

namespace kslate {
namespace {

using namespace std::chrono_literals;

TEST(ReadPool, AShortTaskRunsWhileManyLongOnesDo) {
  constexpr int kLong = 12;
  std::latch all_started(kLong);
  std::atomic<bool> short_ran = false;
  ReadPool pool(1);
  for (int count = 0; count < kLong; ++count) {
    pool.post("heavy", [&] {
      for (all_started.count_down(); !short_ran; ReadPool::give_way()) ReadPool::count_work(100);
    });
  }
  all_started.wait();
  pool.post("heavy", [&] { short_ran = true; });
  pool.finish();
  EXPECT_TRUE(short_ran);
}

TEST(ReadPool, OneLanesLongTasksAreBounded) {
  constexpr int kExcess = 3;
  std::latch refused(kExcess);
  std::atomic<bool> over = false;
  std::atomic<int> finished = 0;
  ReadPool pool(1);
  for (int count = 0; count < 32 + kExcess; ++count) {
    pool.post("heavy", [&] {
      try {
        for (; !over; ReadPool::give_way()) ReadPool::count_work(100);
        ++finished;
      } catch (const Refusal&) {
        refused.count_down();
      }
    });
  }
  refused.wait();
  over = true;
  pool.finish();
  EXPECT_EQ(finished, 32);
}

TEST(Turns, QueuesTakeThem) {
  Turns<int> turns;
  for (const int item : {1, 2, 3}) turns.push("many", item);
  turns.push("one", 9);
  std::vector<int> order;
  while (!turns.empty()) order.push_back(turns.pop().second);
  EXPECT_EQ(order, (std::vector{1, 9, 2, 3}));
}

KSLATE_ON_BOTH_STORES(Sharing);

TEST_P(Sharing, ASearchIsLedByItsRarestTerm) {
  for (int number = 0; number < 1500; ++number) put({}, std::to_string(number), "language", "fr");
  put({}, "wanted", "language", "de");
  const Pending pending({principal({})}, decode(call_of({}, op<api::ClaimNext>(), "", "work")), {});
  const Reading reading(engine_->services(), pending);
  Search search(reading, parse_json(R"({"language": "de"})"));
  search.require_available(*reading.definition->field("work"));
  std::vector<std::string> found;
  // The budget would not pass over a tenth of the queue.
  EXPECT_FALSE(search.run({}, 8, [&](const StatePtr& state) { return found.push_back(state->record), true; }));
  EXPECT_EQ(found, std::vector<std::string>{"things/wanted"});
}

TEST_P(Sharing, AWaiterLooksOnlyAtWhatWasWrittenOrHasLapsed) {
  put({}, "earlier", "language", "de");
  put({}, "held", "language", "de");
  claim({}, "held");
  Store& store = engine_->store();
  Offers offers(store.log_end(), store.now());
  const auto look = [&] {
    const Pending pending({principal({})}, decode(call_of({}, op<api::ClaimNext>(), "", "work")), {});
    const int64_t end = store.log_end();
    const Reading reading(engine_->services(), pending);
    Search search(reading, parse_json(R"({"language": "de"})"));
    search.require_available(*reading.definition->field("work"));
    const std::vector<StatePtr> offered = offers.look(reading, search, end).value();
    std::string ids;
    for (const StatePtr& state : offered) ids.append(id_of(state->record)).append(" ");
    return ids;
  };
  site_->pass(570s);
  EXPECT_EQ(look(), "");
  EXPECT_LT(std::chrono::abs(offers.until_next_lapse().value() - 30s), 10s);
  put({}, "other", "language", "fr");
  put({}, "new", "language", "de");
  site_->pass(31s);
  EXPECT_EQ(look(), "new held ");
}

TEST_P(Sharing, ARecordsLogIsItsPartOfTheClasssLog) {
  open("ttl: {after: 1h, onExpire: archive}, ");
  const std::string first_life(append({}, "t").text("epoch"));
  for (int life = 0; life < 2; ++life) {
    site_->pass(life * 2h);
    for (int count = 0; count < 600; ++count) append({}, count % 2 == 0 ? "t" : "other");
    send({}, op<api::Redact>(), "t", "", fmt::format(R"({{"seq": 1, "evidence": "leak", "epoch": "{}"}})", first_life));
  }
  append({}, "t");
  Store& store = engine_->store();
  const int64_t end = store.log_end();
  for (const int64_t start : {int64_t{0}, int64_t{333}, end - 1}) {
    std::vector<int64_t> expected;
    std::vector<int64_t> found;
    for (LogPage page{.reached = start}; page.reached < end;) {
      page = store.log({"things", page.reached + 1, end});
      for (const auto& [position, row] : page.rows) {
        if (parse_json(row.header).text("record") == "things/t") expected.push_back(position);
      }
    }
    for (LogPage page{.reached = start}; page.reached < end;) {
      page = log_of_record(store, "things/t", page.reached, end);
      for (const auto& [position, row] : page.rows) found.push_back(position);
    }
    EXPECT_FALSE(expected.empty());
    EXPECT_EQ(found, expected);
  }
}

TEST_P(Sharing, WatchersShareRowsButNotRedactedOnes) {
  const ClassPtr definition = engine_->classes().catalog()->require("things");
  const auto tail = engine_->services().tails.of(*definition);
  const int64_t start = tail->after(0, *definition).end;
  put({}, "t", "note", "secret");
  const auto rows = tail->after(start, *definition).rows.value();
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(engine_->services().tails.of(*definition)->after(start, *definition).rows, rows);
  send({}, op<api::Redact>(), "t", "", R"({"seq": 1, "evidence": "leak"})");
  EXPECT_FALSE(tail->after(start, *definition).rows);
}

}  // namespace
}  // namespace kslate
