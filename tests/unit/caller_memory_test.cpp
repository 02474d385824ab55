#include <fmt/format.h>

#include <random>

#include "sites.h"

namespace kslate {
namespace {

using namespace std::chrono_literals;

CallerKey key_of(size_t number) {
  return {fmt::format("things/{}", number / 4), "apikey:a", std::to_string(number % 4)};
}

/// What a store must give back, kept the plain way. The site's store sweeps after 512 keys or reads.
class CallerMemory : public testing::Test {
 protected:
  static constexpr size_t kKeys = 6000;

  void write_batch() {
    Changes changes;
    const Timestamp now = store_->now();
    for (int count = 0; count < 50; ++count) {
      LabelledRead read;
      if (random_() % 5 != 0) read.fields["plan"] = {.version = ++turn_, .at = now};
      changes.reads[key_of(random_() % kKeys)] = read;
      changes.kept_answers[key_of(random_() % kKeys)] = {.answer = Json(++turn_), .at = now};
    }
    store_->transact({}, [&](const Loaded&) { return changes; });
    for (const auto& [key, read] : changes.reads) reads_[key] = read;
    std::erase_if(reads_, [](const auto& read) { return read.second.empty(); });
    for (const auto& [key, kept] : changes.kept_answers) answers_[key] = kept.answer;
  }

  void expect_all_in(Store& store) {
    Wanted wanted;
    for (size_t number = 0; number < kKeys; ++number) wanted.reads.insert(key_of(number));
    wanted.kept_answers = wanted.reads;
    store.transact(wanted, [&](const Loaded& loaded) {
      EXPECT_TRUE(loaded.reads == reads_);
      std::map<CallerKey, Json> answers;
      for (const auto& [key, kept] : loaded.kept_answers) answers[key] = kept.answer;
      EXPECT_TRUE(answers == answers_);
      return Changes();
    });
    const auto labelled = std::ranges::count(reads_, "1", [](const auto& read) { return read.first.name; });
    EXPECT_EQ(std::ssize(store.records_read("apikey:a", "1", Timestamp(), kKeys)), labelled);
  }

  void expect_all_listed_by(Store& store) {
    std::map<CallerKey, LabelledRead> listed;
    store.each_labelled_read([&](const auto& page) {
      for (const auto& [key, read] : page) listed[key] = read;
    });
    EXPECT_TRUE(listed == reads_);
  }

  void crash() {
    const auto folder = site_.folder.path / "store";
    sqlite::back_up(folder, site_.folder.path / "crashed");
    store_.reset();
    std::filesystem::remove_all(folder);
    std::filesystem::rename(site_.folder.path / "crashed", folder);
    expect_all_listed_by(*open_sqlite_snapshot(folder));
    store_ = site_.open();
  }

  EmbeddedSite site_;
  std::unique_ptr<Store> store_ = site_.open();
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must be repeatable.
  int64_t turn_ = 0;
  std::map<CallerKey, LabelledRead> reads_;
  std::map<CallerKey, Json> answers_;
};

TEST_F(CallerMemory, KeysAndReadsSurviveACrashAtAnyPointOfASweep) {
  for (const int batches : {3, 25, 7, 9, 40, 2, 33}) {
    for (int batch = 0; batch < batches; ++batch) write_batch();
    site_.pass(2h);
    if (batches % 2 == 0) store_->tidy();
    expect_all_in(*store_);
    crash();
    expect_all_in(*store_);
  }
  EXPECT_GT(site_.number("SELECT indexed_requests FROM progress"), 0);
  store_.reset();
  EXPECT_EQ(site_.number("SELECT count(*) FROM read_log"), 0);
  expect_all_in(*site_.open());
}

TEST_F(CallerMemory, ADamagedRowOfTheLogCostsOnlyItsOwnReads) {
  write_batch();
  const auto earlier = reads_;
  write_batch();
  site_.tamper("UPDATE read_log SET reads = x'01ff' WHERE id = 2");
  reads_ = earlier;
  crash();
  expect_all_in(*store_);
}

TEST_F(CallerMemory, AKeyIsFoundPastMidnightAndAQuietStoreKeepsNothingOfItLater) {
  for (int batch = 0; batch < 40; ++batch) write_batch();
  site_.pass(23h + 59min);
  while (store_->clean() || store_->tidy()) {
  }
  expect_all_in(*store_);
  site_.pass(25h);
  while (store_->clean() || store_->tidy()) {
  }
  for (const char* count :
       {"SELECT count(*) FROM requests", "SELECT count(*) FROM request_hashes", "SELECT count(*) FROM read_log"})
    EXPECT_EQ(site_.number(count), 0) << count;
}

}  // namespace
}  // namespace kslate
