#include "fleet.h"

namespace kslate {
namespace {

using namespace std::chrono_literals;

KSLATE_ON_BOTH_STORES(Labels);

const Sender program{"b", "turn"};
const Sender model{"b", "turn", true};
constexpr const char* kDone = R"({"lease_seconds": 0, "done": true})";

std::string seeing(const Json& answer) { return fmt::format(R"(, "seen": "{}")", answer.text("seen")); }

TEST_P(Labels, AReadThatIsDeletedRefusesWritesUntilTheAgentHasReadAgain) {
  put({}, "t", "note", "old");
  read(program, "t");
  put({}, "t", "note", "new");
  site_->pass(25h);
  work();
  ASSERT_TRUE(engine_->store().records_read("apikey:b", "turn", {}, 1).empty());

  send(program, op<api::GetField>(), "t", "log");
  EXPECT_EQ(append(program, "t").text("reason"), "forgotten");
  EXPECT_EQ(outcome(append(program, "t")), "STALE_PREMISE");
  EXPECT_EQ(outcome(append({"b", "another"}, "t")), "OK");
  EXPECT_EQ(outcome(append(program, "new")), "OK");
  read(program, "t");
  EXPECT_EQ(outcome(append(program, "t")), "OK");
}

TEST_P(Labels, HavingFoundNoRecordIsNotForgottenEither) {
  read(program, "t");
  site_->pass(25h);
  work();
  put({}, "t", "note", "made since");
  EXPECT_EQ(append(program, "t").text("reason"), "forgotten");
}

TEST_P(Labels, AReadDuringALongClaimIsNotForgotten) {
  put({}, "source", "note", "old");
  claim(program, "t");
  site_->pass(1s);
  read(program, "source");
  put({}, "source", "note", "new");
  site_->pass(20h);
  read(program, "t");
  site_->pass(5h);
  work();
  EXPECT_EQ(append(program, "t").text("reason"), "forgotten");
}

TEST_P(Labels, WhatIsReadDuringAClaimIsAPremiseOfItsRecordAlone) {
  for (const char* id : {"before", "during"}) put({}, id, "note", "old");
  read(program, "before");
  site_->pass(1s);
  claim(program, "t", R"({"instance": "i"})");
  site_->pass(1s);
  read(program, "during");
  read({"b", "other agent"}, "during");
  for (const char* id : {"before", "during"}) put({}, id, "note", "new");

  const Json::Array moved = append(program, "t").at("moved").as_array();
  ASSERT_EQ(moved.size(), 1);
  EXPECT_EQ(moved.front().text("record"), "things/during");
  EXPECT_EQ(outcome(claim(program, "t", R"({"lease_seconds": 0, "done": true, "instance": "i"})")), "STALE_PREMISE");
  EXPECT_EQ(outcome(append(program, "unclaimed")), "OK");
  EXPECT_EQ(outcome(append({"b", "other agent"}, "t")), "OK");
  read(program, "during");
  EXPECT_EQ(outcome(append(program, "t")), "OK");
  EXPECT_EQ(send({}, op<api::Impact>(), "during", "note").at("dependents").as_array().size(), 1);
  EXPECT_EQ(verified(), "OK");
}

TEST_P(Labels, AHolderThatWasReplacedIsToldThoughItSendsNoFence) {
  put({}, "t", "note", 1);
  ASSERT_EQ(send(program, op<api::ClaimNext>(), "", "work").text("record"), "things/t");
  site_->pass(601s);
  claim({}, "t");
  EXPECT_EQ(append(program, "t").at("moved").as_array().at(0).text("kind"), "fence");
}

TEST_P(Labels, AListingCounts) {
  put({}, "t", "note", "old");
  send(program, op<api::ListRecords>(), "");
  put({}, "t", "note", "new");
  EXPECT_EQ(outcome(append(program, "t")), "STALE_PREMISE");
}

TEST_P(Labels, ADoneReleaseRestsOnTheInputsThatWereRead) {
  claim(program, "t");
  read(program, "t");
  put({}, "t", "input", "new");
  EXPECT_EQ(outcome(claim(program, "t", kDone)), "STALE_PREMISE");
  read(program, "t");
  EXPECT_EQ(claim(program, "t", kDone).at("done"), Json(true));

  claim({}, "t");
  put({}, "t", "input", "newer");
  const Json unfinished = claim({}, "t", kDone);
  EXPECT_EQ(unfinished.at("done"), Json(false));
  EXPECT_EQ(unfinished.at("unseen"), Json(Json::Array{"input"}));
}

TEST_P(Labels, ACheckpointHasReadNoFurtherThanItsLabel) {
  put({}, "t", "note", "old");
  read(program, "t");
  put({}, "t", "note", "new");
  send(program, op<api::Checkpoint>(), "t", "", R"({"document": {}})");
  EXPECT_NE(send({}, op<api::Resume>(), "t").at("changed_fields").find("note"), nullptr);
}

TEST_P(Labels, AModelsLaterReadCountsOnlyOnceARefusalHasToldIt) {
  put({}, "t", "note", "old");
  read(model, "t");
  put({}, "t", "note", "new");
  read(model, "t");
  EXPECT_EQ(outcome(append(model, "t", on("plan", 0))), "STALE_PREMISE");
  EXPECT_EQ(outcome(append(model, "t")), "STALE_PREMISE");
  read(model, "t");
  EXPECT_EQ(outcome(append(model, "t")), "OK");
}

TEST_P(Labels, AHandleRestsAWriteOnJustWhatItsAnswerShowed) {
  for (int value = 0; value < 5; ++value) put({}, "t", "note", value);
  const Json old = read(model, "t");
  for (int value = 0; value < 5; ++value) put({}, "t", "note", value);
  const Json current = read(model, "t");
  EXPECT_EQ(outcome(put(model, "t", "plan", 1, expecting(0) + seeing(current))), "OK");
  EXPECT_EQ(outcome(append(model, "t", seeing(current))), "OK");
  EXPECT_EQ(append(model, "t", seeing(old)).at("moved").as_array().front().at("current_version"), Json(1));
  EXPECT_EQ(append({}, "elsewhere", seeing(old)).at("moved").as_array().at(1).at("declared_version"), Json(5));
  EXPECT_EQ(append(model, "t", R"(, "seen": "things/t@12-f-0000000000")").text("reason"), "unknown_handle");
  EXPECT_EQ(outcome(append(model, "t", R"(, "seen": "things/t@12")")), "MALFORMED");
}

TEST_P(Labels, AValueThatWasCutCountsOnceItsLastPartIsRead) {
  put({}, "t", "note", "short");
  read(model, "t");
  std::string long_text;
  while (long_text.size() < 50'000) long_text += "é\"\n";
  put({}, "t", "note", long_text);
  EXPECT_EQ(outcome(append(model, "t")), "STALE_PREMISE");

  const Json cut = read(model, "t");
  EXPECT_LT(compact(cut).size(), 21'000);
  std::string text;
  for (std::string part(cut.at("fields").at("note").at("value_cut").text("part")); !part.empty();) {
    EXPECT_EQ(outcome(append(model, "t", seeing(cut))), "STALE_PREMISE");
    const Json piece = read(model, "t", {{"part", part}});
    text += piece.text("text");
    part = piece.text("next_part");
  }
  EXPECT_EQ(text, long_text);
  EXPECT_EQ(outcome(append(model, "t")), "OK");
}

TEST_P(Labels, AModelDoesNotClaimATaskThatWasFinishedBehindItsBack) {
  put({}, "t", "note", 1);
  send(model, op<api::ListRecords>(), "");
  claim({}, "t");
  claim({}, "t", kDone);
  EXPECT_EQ(outcome(claim(model, "t")), "STALE");
  read(model, "t");
  EXPECT_EQ(outcome(claim(model, "t")), "OK");
  EXPECT_EQ(outcome(claim(model, "t")), "HELD");
}

TEST_P(Labels, AgentsUnderOneLabelDoNotVouchForEachOthersWrites) {
  put({}, "t", "note", "old");
  const std::string one = seeing(read(model, "t"));
  std::string other;
  while ((other = seeing(read(model, "t"))) == one) continue;
  EXPECT_EQ(outcome(put(model, "t", "note", "new", one)), "OK");
  EXPECT_EQ(outcome(append(model, "t", other)), "STALE_PREMISE");
  EXPECT_EQ(outcome(append(model, "t", one)), "OK");
}

TEST_P(Labels, ACheckpointOnOldReadsDoesNotReplaceANewerOne) {
  const auto save = [&](const Sender& by) {
    return outcome(send(by, op<api::Checkpoint>(), "t", "", R"({"document": {}})"));
  };
  put({}, "t", "note", "old");
  read(model, "t");
  put({}, "t", "note", "new");
  EXPECT_EQ(save({}), "OK");
  EXPECT_EQ(save(model), "STALE");
  send(model, op<api::Resume>(), "t");
  EXPECT_EQ(save(model), "OK");
}

TEST_P(Labels, ClaimingAgainKeepsWhatWasReadDuringTheClaim) {
  claim(program, "t");
  site_->pass(1s);
  read(program, "source");
  put({}, "source", "note", "new");
  site_->pass(1s);
  claim(program, "t");
  EXPECT_EQ(outcome(append(program, "t")), "STALE_PREMISE");
}

TEST_P(Labels, ALabelCannotFinishAClaimThatAnotherLabelTookOver) {
  claim(program, "t");
  site_->pass(601s);
  claim({"b", "rival"}, "t");
  for (int times = 0; times < 2; ++times) EXPECT_EQ(outcome(claim(program, "t", kDone)), "STALE_PREMISE");
  EXPECT_EQ(outcome(append(program, "t")), "OK");
  EXPECT_EQ(claim({"b", "rival"}, "t", kDone).at("done"), Json(true));
}

TEST_P(Labels, AModelsNewReadDoesNotStandInForADeletedOne) {
  put({}, "t", "note", "old");
  read(model, "t");
  site_->pass(25h);
  work();
  const Json again = read(model, "t");
  EXPECT_EQ(append(model, "t").text("reason"), "forgotten");
  EXPECT_EQ(outcome(append(model, "t", seeing(again))), "OK");
}

TEST_P(Labels, AQuotaBoundsNewReadsForEachIdentity) {
  open("", {.read_mebibytes_per_day = 1});
  put({}, "t", "note", 1);
  const std::string padding(200, 'x');
  int stored = 0;
  while (stored < 2000 && outcome(read({"b", padding + std::to_string(stored)}, "t")) == "OK") ++stored;
  EXPECT_GT(stored, 400);
  EXPECT_LT(stored, 1000);
  EXPECT_EQ(outcome(read({"b", padding + "0"}, "t")), "OK");
  EXPECT_EQ(outcome(read({"a", "new"}, "t")), "OK");
}

}  // namespace
}  // namespace kslate
