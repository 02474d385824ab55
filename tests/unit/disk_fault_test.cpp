#include <fmt/format.h>
#include <sqlite3.h>

#include "engine/engine.h"
#include "faulty_disk.h"
#include "sites.h"
#include "store/sqlite/layout.h"
#include "store/sqlite/sqlite_store.h"

namespace kslate {
namespace {

namespace fs = std::filesystem;
using DiskOperation = FaultyDisk::Operation;

const PrincipalPtr kWriter = std::make_shared<Principal>(Principal{"apikey:a"});
/// Makes a commit that takes several writes.
constexpr size_t kLongEvidence = 60000;
constexpr std::array kSurvivals{0.0, 0.5, 0.98, 1.0};

/// A store whose every write is a transaction that appends its number to two records.
class Journal {
 public:
  explicit Journal(const fs::path& folder) : engine(open_sqlite_store(folder)) {
    engine.classes().install(policy_of(R"({fields: {log: {mode: append}},
      roles: {r: {identities: ["apikey:a"], read: ["*"], write: ["*"]}}})"),
                             "test");
  }

  /// The refusal's code, or empty.
  std::string write(int number, size_t evidence_bytes = 1500) {
    const auto append = [&](const char* record) {
      return fmt::format(R"({{"op": "append", "record": "{}", "field": "log", "value": {}, "evidence": "{}"}})", record,
                         number, std::string(evidence_bytes, 'e'));
    };
    const Call call{
        .op = op<api::Transaction>(),
        .members = parse_json(fmt::format(R"({{"writes": [{}, {}]}})", append("things/a"), append("things/b"))),
        .idempotency_key = std::to_string(number)};
    return std::string(ask(engine, kWriter, call).text("error"));
  }

  /// How many writes it holds. Checks that they are 1, 2, 3 and so on in both records, and that the chains verify.
  int64_t count() {
    const Json verdict = ask(engine, kWriter, {.op = op<api::VerifyStore>()});
    EXPECT_EQ(verdict.text("error"), "") << compact(verdict);
    const int64_t writes = verdict.at("rows").as_int64() / 2;
    for (const char* record : {"things/a", "things/b"}) {
      Call call = call_on(op<api::GetField>(), record, "log");
      int64_t seen = 0;
      for (bool more = true; more;) {
        call.members = Json::object({{"after", seen}, {"limit", 1000}});
        const Json list = ask(engine, kWriter, call);
        for (const Json& entry : list.text("error") == "NOT_FOUND" ? Json::Array() : list.at("entries").as_array())
          EXPECT_EQ(entry.at("value"), Json(++seen));
        more = list.find("truncated") != nullptr;
      }
      EXPECT_EQ(seen, writes) << record;
    }
    return writes;
  }

  Engine engine;
};

class DiskFaults : public testing::Test {
 protected:
  /// What a start after a power cut now would find.
  int64_t count_after_power_cut(double survival = 0) {
    const ScratchFolder copy;
    disk_.save_power_cut(copy.path, survival, random_);
    return Journal(copy.path).count();
  }

  /// Fails one operation of that kind on that file, after letting some pass.
  void fail(DiskOperation kind, const std::string& name, int result, int passing = 0) {
    has_failed_ = false;
    disk_.set_hook([=, this](DiskOperation operation, const std::string& file) mutable {
      if (operation != kind || file != name || passing-- != 0) return SQLITE_OK;
      has_failed_ = true;
      return result;
    });
  }

  ScratchFolder scratch_;
  fs::path store_ = scratch_.path / "store";
  FaultyDisk disk_{store_};
  std::mt19937 random_{1};
  std::atomic<bool> has_failed_ = false;
};

TEST_F(DiskFaults, APowerCutAtAnyMomentKeepsEveryAcknowledgedWriteAndNoHalfOfAnother) {
  std::atomic<int> acknowledged = 0;
  std::vector<std::pair<fs::path, int>> cuts;
  disk_.set_hook([&](DiskOperation operation, const std::string& /*file*/) {
    if (operation == DiskOperation::kWrite && random_() % 2 != 0) return SQLITE_OK;
    cuts.emplace_back(scratch_.path / std::to_string(cuts.size()), acknowledged);
    disk_.save_power_cut(cuts.back().first, kSurvivals[cuts.size() % kSurvivals.size()], random_);
    return SQLITE_OK;
  });
  // Each life has a start, commits, a checkpoint, commits over the old log, and a stop.
  for (int life = 0; life < 2; ++life) {
    Journal journal(store_);
    for (int step = 0; step < 25; ++step) {
      ASSERT_EQ(journal.write(acknowledged + 1), "");
      ++acknowledged;
      if (step == 12) journal.engine.store().scrub();
    }
  }
  disk_.set_hook(nullptr);

  EXPECT_GT(cuts.size(), 150);
  for (const auto& [folder, least] : cuts) {
    SCOPED_TRACE(folder);
    Journal journal(folder);
    const int64_t kept = journal.count();
    EXPECT_TRUE(kept == least || kept == least + 1) << kept << " writes kept, " << least << " acknowledged";
    EXPECT_EQ(journal.write(least + 1), "");
    EXPECT_EQ(journal.count(), least + 1);
    EXPECT_EQ(sqlite::open_reader(folder)->number("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
  }
}

TEST_F(DiskFaults, AFailedWriteRefusesItsBatchAloneAndLeavesNothingOfIt) {
  Journal journal(store_);
  int written = 0;
  for (const int result : {SQLITE_FULL, SQLITE_IOERR_WRITE}) {
    // Each of a commit's writes in turn, until there is none left to fail.
    for (int passing = 0;; ++passing) {
      fail(DiskOperation::kWrite, "kslate.db-wal", result, passing);
      const std::string refusal = journal.write(written + 1, kLongEvidence);
      disk_.set_hook(nullptr);
      EXPECT_EQ(refusal, has_failed_ ? "UNAVAILABLE" : "");
      written += has_failed_ ? 0 : 1;
      EXPECT_EQ(journal.count(), written);
      EXPECT_EQ(count_after_power_cut(1), written);
      if (has_failed_) continue;
      EXPECT_GT(passing, 1);
      break;
    }
  }
}

TEST_F(DiskFaults, AFailedSyncStopsWritesUntilARestartAfterWhichARetryAppliesOnce) {
  {
    Journal journal(store_);
    ASSERT_EQ(journal.write(1), "");
    fail(DiskOperation::kSync, "kslate.db-wal", SQLITE_IOERR_FSYNC);
    EXPECT_EQ(journal.write(2), "OUTCOME_UNKNOWN");
    EXPECT_EQ(journal.write(2), "UNAVAILABLE");
    EXPECT_EQ(journal.count(), 1);
    EXPECT_EQ(count_after_power_cut(), 1);
  }
  Journal journal(store_);
  EXPECT_EQ(journal.write(2), "");
  EXPECT_EQ(count_after_power_cut(), 2);
}

TEST_F(DiskFaults, AStartAfterAFailedSyncBuildsOnNothingThatTheDiskLacks) {
  const fs::path log = store_ / "kslate.db-wal";
  {
    Journal journal(store_);
    ASSERT_EQ(journal.write(1), "");
    fail(DiskOperation::kSync, "kslate.db-wal", SQLITE_IOERR_FSYNC);
    ASSERT_EQ(journal.write(2), "OUTCOME_UNKNOWN");
  }
  ASSERT_TRUE(fs::exists(log));
  Journal journal(store_);
  ASSERT_EQ(journal.count(), 2);
  EXPECT_EQ(count_after_power_cut(), 2);
  EXPECT_EQ(journal.write(3), "");
  EXPECT_EQ(count_after_power_cut(), 3);
}

TEST_F(DiskFaults, AFailedCheckpointLosesNothing) {
  int written = 0;
  for (const auto& [operation, result] :
       {std::pair(DiskOperation::kWrite, SQLITE_FULL), std::pair(DiskOperation::kSync, SQLITE_IOERR_FSYNC)}) {
    {
      Journal journal(store_);
      ASSERT_EQ(journal.write(++written), "");
      fail(operation, "kslate.db", result);
      EXPECT_THROW(journal.engine.store().scrub(), Refusal);
      EXPECT_TRUE(has_failed_);
      EXPECT_EQ(count_after_power_cut(), written);
    }
    Journal journal(store_);
    EXPECT_EQ(journal.write(++written), "");
    EXPECT_EQ(count_after_power_cut(), written);
  }
}

TEST_F(DiskFaults, AFailedSyncInTheCheckpointAfterACommitStopsWritesAndKeepsTheLog) {
  int written = 0;
  {
    Journal journal(store_);
    fail(DiskOperation::kSync, "kslate.db", SQLITE_IOERR_FSYNC);
    while (!has_failed_ && written < 500) ASSERT_EQ(journal.write(++written, kLongEvidence), "");
    EXPECT_EQ(journal.write(written + 1), "UNAVAILABLE");
  }
  EXPECT_TRUE(fs::exists(store_ / "kslate.db-wal"));
  const ScratchFolder copy;
  disk_.save_power_cut(copy.path, 0, random_);
  EXPECT_EQ(Journal(copy.path).count(), written);
}

}  // namespace
}  // namespace kslate
