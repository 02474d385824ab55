#include "engine/read/index_check.h"
#include "engine/upkeep/migrate.h"
#include "engine/write/batch.h"
#include "fleet.h"

namespace kslate {
namespace {

using namespace std::chrono_literals;

KSLATE_ON_BOTH_STORES(Audit);

TEST_P(Audit, ARefusedTransitionTellsTheValueOnlyToAReader) {
  put({}, "t", "stage", "draft", expecting(0));
  EXPECT_EQ(put({}, "t", "stage", "paid", expecting(1)).at("allowed"), Json(Json::Array{"review"}));
  const Json refusal = put({"blind"}, "t", "stage", "paid", expecting(1));
  EXPECT_EQ(outcome(refusal), "ILLEGAL_TRANSITION");
  EXPECT_EQ(compact(refusal).find("review"), std::string::npos);
}

TEST_P(Audit, AnIndexThatThePolicyDropsDuringACheckIsNoFault) {
  put({}, "t", "language", "en");
  const CatalogPtr before = engine_->classes().catalog();
  engine_->classes().install(policy_of("{fields: {language: {mode: soft}}, roles: {}}"), "test");
  run_batch(engine_->store(), engine_->classes().catalog(), {.records = {"things/t"}},
            [](Batch& batch) { batch.review("things/t"); });
  IndexCheck check(engine_->store(), *before, engine_->store().current("things/t"));
  EXPECT_NO_THROW(check.finish());
}

TEST_P(Audit, RedactionLeavesTheSameTransitionsOpen) {
  put({}, "t", "stage", "draft", expecting(0));
  for (int times = 0; times < 2; ++times) send({}, op<api::Redact>(), "t", "", R"({"seq": 1, "evidence": "leak"})");
  ASSERT_NE(field_of("t", "stage").find("redacted"), nullptr);
  for (const char* value : {"paid", "draft"})
    EXPECT_EQ(outcome(put({}, "t", "stage", value, expecting(1))), "ILLEGAL_TRANSITION");
  EXPECT_EQ(outcome(put({}, "t", "stage", "review", expecting(1))), "OK");
  EXPECT_EQ(outcome(put({}, "t", "stage", "paid", expecting(2))), "OK");
  EXPECT_EQ(verified(), "OK");
}

TEST_P(Audit, AGrantLapsesWhenAValueOfItsBasisChanges) {
  for (const bool changes : {false, true}) {
    const std::string id = fmt::format("{}", changes);
    const Json source = put({}, "source", "note", id);
    send({}, op<api::Grant>(), id, "permit",
         fmt::format(R"({{"value": 1, "to": "apikey:b", "expires_seconds": 60, "expected_version": 0,
                          "basis": [{{"record": "things/source", "digest": "{}"}}]}})",
                     source.text("digest")));
    site_->pass(1s);
    claim({"b"}, "source");
    if (changes) put({}, "source", "note", "rebuilt");
    EXPECT_EQ(outcome(spend(id)), changes ? "STALE_BASIS" : "OK");
  }
}

TEST_P(Audit, ImpactPassesThroughRecordsThatHaveExpired) {
  put({}, "source", "note", 1);
  put({}, "unrelated", "note", 1);
  open("ttl: {after: 1h}, ");
  for (int number = 0; number < 600; ++number)
    put({}, fmt::format("dead-end-{}", number), "note", 1, on("note", 1, "source"));
  put({}, "first", "note", 1, on("note", 1, "source"));
  append({}, "first", on("note", 1));
  put({}, "first", "language", 1, on("note", 1, "unrelated"));
  put({}, "second", "note", 1, on("log", 1, "first"));
  site_->pass(50min);
  put({}, "live", "note", 1, on("note", 1, "second"));
  put({}, "unaffected", "note", 1, on("language", 1, "first"));
  site_->pass(20min);

  for (const std::string stage : {"expired", "deleted", "migrated"}) {
    SCOPED_TRACE(stage);
    if (stage == "deleted") work();
    if (stage == "migrated") move_to_the_other_store();
    const Json impact = send({}, op<api::Impact>(), "source", "note");
    ASSERT_EQ(impact.at("dependents").as_array().size(), 1);
    EXPECT_EQ(impact.at("dependents").as_array().front().text("record"), "things/live");
    EXPECT_EQ(impact.find("truncated"), nullptr);
    EXPECT_EQ(verified(), "OK");
  }
}

TEST_P(Audit, VerifyFindsEachKindOfDisagreement) {
  const bool embedded = GetParam() == "embedded";
  const std::string states = embedded ? "chains" : "records";
  const std::vector<std::string> damages{
      "DELETE FROM entries WHERE record = 'things/t'",
      "UPDATE entries SET key = 'x' WHERE list = 'language'",
      "UPDATE entries SET due = due + 1 WHERE list = 'work/queue'",
      "DELETE FROM entries WHERE list = '/requests'",
      "DELETE FROM dependents",
      "UPDATE dependents SET version = 2",
      "DELETE FROM " + states + " WHERE record = 'things/t'",
      "DELETE FROM rows; DELETE FROM " + states,
      embedded ? "UPDATE rows SET class = 'other' WHERE seq = 2" : "DELETE FROM feed WHERE id = 3",
      embedded ? "UPDATE chains SET open_blocks = replace(open_blocks, 'language', 'mislaid!')"
               : "UPDATE rows SET version = NULL WHERE field = 'log'",
      embedded ? "INSERT INTO rows SELECT 7, chain, 9, class, header, digest, payload FROM rows WHERE position = 1;"
                 "UPDATE progress SET settled = 7"
               : "INSERT INTO rows SELECT record, epoch, 9, field, NULL, header, digest, payload, feed_id FROM rows "
                 "LIMIT 1"};
  for (const std::string& damage : damages) {
    engine_.reset();
    SetUp();
    put({}, "source", "note", 1);
    put({}, "t", "language", "fr");
    append({}, "t", on("note", 1, "source"));
    claim({}, "t");
    send({}, op<api::RequestValue>(), "t", "", R"({"field": "plan", "value": 1})");
    ASSERT_EQ(verified(), "OK");
    engine_.reset();
    site_->tamper(damage);
    open();
    EXPECT_EQ(verified(), "CHAIN_BROKEN") << damage;
  }
}

TEST_P(Audit, AnImpossibleStateRefusesItsOwnRecordAndEndsNoProcess) {
  constexpr const char* kHighest = "9223372036854775807";
  for (const auto& [member, value] : {std::pair("seq", "0"), {"record_version", kHighest}, {"version", kHighest}}) {
    engine_.reset();
    SetUp();
    put({}, "t", "note", 1);
    const std::string state = encode_state(*engine_->store().current("things/t"));
    engine_.reset();
    site_->tamper(fmt::format(R"(UPDATE {} SET state = replace('{}', '"{}":1,', '"{}":{},'))",
                              GetParam() == "embedded" ? "chains" : "records", state, member, member, value));
    open();
    EXPECT_EQ(outcome(put({}, "t", "note", 2)), "CHAIN_BROKEN") << member;
    EXPECT_EQ(outcome(put({}, "other", "note", 2)), "OK");
  }
}

}  // namespace
}  // namespace kslate
