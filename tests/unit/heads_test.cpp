#include "api/heads.h"
#include "client/citation_check.h"
#include "client/head_check.h"
#include "engine/tree/tree.h"
#include "engine/upkeep/restore.h"
#include "fleet.h"

namespace kslate {
namespace {

using namespace std::chrono_literals;

class EngineClient final : public Client {
 public:
  EngineClient(std::optional<Engine>& engine, PrincipalPtr who) : engine_(engine), who_(std::move(who)) {}
  Reply send(const Call& call, const Sink& /*sink*/) override { return engine_->run({who_}, decode(call)); }

 private:
  std::optional<Engine>& engine_;
  PrincipalPtr who_;
};

class Heads : public Fleet {
 protected:
  static constexpr const char* kExpiring = "ttl: {after: 1h, onExpire: delete}, ";

  bool is_embedded() const { return GetParam() == "embedded"; }
  void pass(Duration time) {
    site_->pass(time);
    passed_ += time;
  }
  /// The fleet's roles may not delete.
  void delete_record(const std::string& id) {
    auto policy = policy_of(fmt::format(R"({{{} fields: {{log: {{mode: append}}}},
        roles: {{all: {{identities: ["apikey:a"], read: ["*"], delete: true}}}}}})",
                                        kExpiring));
    engine_->classes().install(policy, "test");
    ASSERT_EQ(outcome(send({}, op<api::Delete>(), id, "", R"({"evidence": "asked"})")), "OK");
    open(kExpiring);
  }
  Head head() { return fetch_head(auditor_).head; }

  void write(const std::string& id, int64_t rows, const std::string& value = "did") {
    for (; rows > 0; rows -= 64) {
      const std::string one =
          fmt::format(R"({{"op":"append","record":"things/{}","field":"log","value":"{}"}})", id, value);
      const std::vector<std::string> writes(std::min<int64_t>(rows, 64), one);
      ASSERT_EQ(outcome(send({}, op<api::Transaction>(), "", "",
                             fmt::format(R"({{"writes":[{}]}})", fmt::join(writes, ",")))),
                "OK");
    }
  }

  /// What `kslate verify --since` finds: OK, or the problem.
  std::string since(const Head& saved) try {
    if (Check conflict = fetch_head(auditor_, saved).check_extends(saved)) throw std::move(*conflict);
    CitationCheck none([](const std::string&) { return nullptr; });
    verify_whole_store(auditor_, none);
    if (Check early = verify_tree(auditor_).check_due(system_now() + passed_)) throw std::move(*early);
    return "OK";
  } catch (const Refusal& refusal) {
    return refusal.code == Code::kChainBroken ? std::string(refusal.details.text("problem")) : refusal.message;
  }

  /// Changes the tables while no engine is running.
  void tamper(const std::string& on_embedded, const std::string& on_postgres, const std::string& spec = "") {
    engine_.reset();
    site_->tamper(is_embedded() ? on_embedded : on_postgres);
    open(spec);
  }

  /// Removes all that the tables have of a record, as someone would who knows them well.
  void remove(const std::string& id, const std::string& spec = "") {
    const std::string whose = fmt::format("WHERE record = 'things/{}'", id);
    tamper(fmt::format("DELETE FROM rows WHERE chain IN (SELECT id FROM chains {0}); DELETE FROM entries {0};"
                       "DELETE FROM blocks WHERE chain IN (SELECT id FROM chains {0}); DELETE FROM chains {0}",
                       whose),
           fmt::format("DELETE FROM rows {0}; DELETE FROM entries {0}; DELETE FROM records {0}", whose), spec);
  }

  std::unique_ptr<Site> copy_of_store() {
    auto copy = new_site(GetParam());
    migrate_store(engine_->store(), *copy->open(), [](std::string_view, Tally) {});
    return copy;
  }

  void switch_to(std::unique_ptr<Site> site) {
    engine_.reset();
    site_ = std::move(site);
    open();
  }

  Json prove(const std::string& id, int64_t seq, const Sender& by = {}) {
    return send(by, op<api::Prove>(), id, "", "", {{"seq", std::to_string(seq)}});
  }

  Duration passed_{};
  EngineClient auditor_{engine_, principal({})};
};

INSTANTIATE_TEST_SUITE_P(On, Heads, testing::Values("embedded", "postgres"));

TEST_P(Heads, EachCoversAllWritesSoFarAndIsTheSameWithOrWithoutSavedTiles) {
  std::vector<Head> saved{head()};
  EXPECT_EQ(saved[0].root.size, 0);
  for (const int64_t rows : {1L, kTileRows - 2, 1L, 1L, 2 * kTileRows, kTileRows - 1, 5L}) {
    write(std::to_string(saved.size() % 3), rows);
    saved.push_back(head());
    EXPECT_EQ(saved.back().root.size, saved.end()[-2].root.size + rows);
    work();
    EXPECT_EQ(engine_->store().tile_count(), saved.back().root.size / kTileRows);
    EXPECT_EQ(head(), saved.back());
  }
  for (const Head& earlier : saved) EXPECT_EQ(since(earlier), "OK");
  move_to_the_other_store();
  EXPECT_EQ(head(), saved.back());
}

TEST_P(Heads, AProofShowsItsRowAndNothingOfAnother) {
  write("secret-id", 300, "secret-value");
  write("shown", 2);
  write("secret-id", 3, "secret-value");
  work();
  Json proof = prove("shown", 2);
  EXPECT_EQ(check_proof(proof).index, 301);
  EXPECT_EQ(check_proof(proof).note.head, head());
  EXPECT_EQ(compact(proof).find("secret-"), std::string::npos);
  EXPECT_EQ(outcome(prove("shown", 3)), "NOT_FOUND");
  EXPECT_EQ(outcome(prove("shown", 1, {"blind"})), "SCOPE_DENIED");
  EXPECT_THROW(check_proof(Json(proof).set("index", 300)), Refusal);
  EXPECT_THROW(check_proof(proof.set("row", prove("shown", 1).at("row"))), Refusal);
}

TEST_P(Heads, RedactionDeletionAndExpiryKeepTheLeaves) {
  open(kExpiring);
  write("expires", kTileRows + 3);
  claim({}, "expires");
  put({}, "expires", "plan", 1, expecting(7));
  pass(50min);
  write("redacted", 2);
  write("deleted", 2);
  const Head saved = head();
  ASSERT_EQ(outcome(send({}, op<api::Redact>(), "redacted", "", R"({"seq": 1, "evidence": "leak"})")), "OK");
  delete_record("deleted");
  EXPECT_FALSE(check_proof(prove("redacted", 1)).row.payload);
  pass(20min);
  EXPECT_EQ(since(saved), "OK");

  // A write retires the old chain, whose rows then wait for the worker.
  write("expires", 1);
  const Head later = head();
  EXPECT_EQ(since(saved), "OK");
  work();
  EXPECT_EQ(head(), later);
  EXPECT_EQ(verify_tree(auditor_).by_class, (std::map<std::string, int64_t>{{"things", kTileRows + 5}}));
  move_to_the_other_store();
  EXPECT_EQ(head(), later);
  EXPECT_EQ(since(saved), "OK");
}

TEST_P(Heads, ASavedOneExposesARemovedRecord) {
  write("kept", 3);
  write("removed", 2);
  write("kept", 1);
  const Head saved = head();
  remove("removed");
  EXPECT_EQ(since(saved), "fork");
  EXPECT_EQ(since(head()), "removed");
}

TEST_P(Heads, ASavedOneExposesARemovedRecordUnderASavedTile) {
  write("removed", 2);
  write("kept", 2 * kTileRows);
  work();
  const Head saved = head();
  remove("removed");
  EXPECT_EQ(since(saved), "removed");
}

TEST_P(Heads, ASavedOneExposesADroppedTail) {
  write("kept", 3);
  write("last", 2);
  const Head saved = head();
  remove("last");
  tamper("UPDATE progress SET settled = 3, deleted = 0",
         "DELETE FROM feed WHERE last_position > 3; UPDATE feed_end SET position = 3");
  ASSERT_EQ(since(head()), "OK");
  EXPECT_EQ(since(saved), "rollback");
  write("last", 2);
  EXPECT_EQ(since(saved), "fork");
}

TEST_P(Heads, ASavedOneExposesARollbackAndTellsItFromARestore) {
  write("a", 3);
  const Head in_backup = head();
  auto backup = copy_of_store();
  write("a", 2);
  const Head saved = head();
  switch_to(std::move(backup));
  EXPECT_EQ(since(saved), "rollback");

  mark_as_copy(engine_->store());
  complete_restore(engine_->store());
  write("a", 5);
  EXPECT_EQ(since(saved), "restore");
  EXPECT_EQ(since(in_backup), "OK");
  EXPECT_EQ(head().restore->rows, 3);
}

TEST_P(Heads, ASavedOneExposesAConsistentRewrite) {
  write("a", 3);
  auto rewritten = copy_of_store();
  write("a", kTileRows, "the truth");
  const Head saved = head();
  switch_to(std::move(rewritten));
  write("a", kTileRows + 5, "a lie");
  work();
  ASSERT_EQ(since(head()), "OK");
  EXPECT_EQ(since(saved), "fork");
  switch_to(new_site(GetParam()));
  EXPECT_EQ(since(saved), "other_store");
}

TEST_P(Heads, TheOldTilesCannotCoverForARewrite) {
  auto rewritten = copy_of_store();
  write("a", kTileRows, "the truth");
  work();
  const Head saved = head();
  const std::string tile = engine_->store().tile(0);
  switch_to(std::move(rewritten));
  write("a", kTileRows, "a lie");
  engine_->store().add_tiles(0, {tile}, engine_->store().log_end());
  ASSERT_EQ(head(), saved);
  EXPECT_EQ(since(saved), "tree");
  EXPECT_EQ(prove("a", 1).text("problem"), "tree");
}

TEST_P(Heads, ARemovalCannotPassForAnExpiry) {
  open(kExpiring);
  write("removed", 1);
  write("kept", 1);
  const Head saved = head();
  const ExpiredRow row(engine_->store().leaves(1, 1).front());
  remove("removed", kExpiring);
  const auto leave = [&](const std::string& trace) {
    const std::string statement =
        fmt::format("DELETE FROM expired_rows; INSERT INTO expired_rows VALUES (1, '{}', '{}', '{}')", row.digest,
                    trace, *row.expiry_of);
    tamper(statement, statement, kExpiring);
  };
  leave(row.trace);
  EXPECT_EQ(since(saved), "removed");
  leave(fmt::format("things {} write 2001-01-01T00:00:00.000000Z -", *row.expiry_of));
  EXPECT_EQ(since(saved), "fork");
}

TEST_P(Heads, AStoreCannotHurryAnExpiryByItsOwnClock) {
  open(kExpiring);
  write("removed", 1);
  const Head saved = head();
  engine_->store().set_lead(2h);
  open(kExpiring);
  work();
  EXPECT_EQ(since(saved), "early");
  passed_ = 1h;
  EXPECT_EQ(since(saved), "OK");
}

TEST_P(Heads, TheRecordOfADeletionCannotGoAsAnExpiry) {
  open(kExpiring);
  write("deleted", 1);
  delete_record("deleted");
  const Head saved = head();
  tamper("UPDATE chains SET status = 'discarded'", "UPDATE retired SET archived = false", kExpiring);
  work();
  EXPECT_EQ(since(saved), "removed");
}

TEST_P(Heads, NoRowCanStandOutsideTheTree) {
  // The embedded store keeps its rows by position.
  if (is_embedded()) return;
  write("covered", 2);
  const Head saved = head();
  write("outside", 1);
  head();
  for (const int position : {9999, 2, 1}) {
    tamper("", fmt::format("UPDATE feed SET last_position = {} WHERE 'things/outside' = ANY (records);"
                           "UPDATE feed_end SET position = 2",
                           position));
    EXPECT_EQ(since(saved), position > 2 ? "index" : "tree");
  }
}

TEST_P(Heads, GoingBackToAnEarlierRestoreIsARollback) {
  const auto restore = [&] {
    pass(1s);
    mark_as_copy(engine_->store());
    complete_restore(engine_->store());
    write("a", 2);
  };
  restore();
  auto copy = copy_of_store();
  restore();
  const Head saved = head();
  switch_to(std::move(copy));
  EXPECT_EQ(since(saved), "rollback");
}

TEST_P(Heads, ARecordThatIsSetAsideBeforeItsTimeCountsAsRemoved) {
  write("hidden", 2);
  const Head saved = head();
  tamper("UPDATE chains SET status = 'archived'; DELETE FROM entries",
         "INSERT INTO retired SELECT record, epoch, started_at, true, state FROM records WHERE state IS NOT NULL;"
         "DELETE FROM records; DELETE FROM entries");
  EXPECT_EQ(since(saved), "state");
  tamper("UPDATE chains SET status = 'discarded'", "UPDATE retired SET archived = false");
  EXPECT_EQ(since(saved), "removed");
  work();
  EXPECT_EQ(since(saved), "removed");
}

}  // namespace
}  // namespace kslate
