#include "rules/access.h"
#include "rules/inference.h"
#include "rules/labels.h"
#include "scene.h"

namespace kslate {
namespace {

using std::chrono::seconds;

TEST(Access, AStarIsExactlyOneSegment) {
  const std::vector<std::tuple<const char*, const char*, bool>> cases{
      {"apikey:team/*", "apikey:team/a", true}, {"apikey:team/*", "apikey:team", false},
      {"apikey:team/*", "apikey:team/", false}, {"apikey:team/*", "apikey:team/a/b", false},
      {"apikey:*/a", "apikey:team/a", true},    {"apikey:*", "apikey:team", true},
      {"apikey:*", "apikey:team/a", false},     {"apikey:team", "oidc:team", false},
      {"apikey:team", "apikey:teammate", false}};
  for (const auto& [pattern, identity, matches] : cases) {
    EXPECT_EQ(identity_matches(pattern, identity), matches) << pattern << " on " << identity;
  }
}

TEST(Claims, FollowTheirTable) {
  struct Case {
    const char* who;
    int seconds_later;
    const char* body;
    const char* outcome;
    const char* op;
    int64_t version;
    const char* holder;
  };
  const std::vector<Case> cases{
      {"apikey:a", 1, "{}", "APPLIED", "claim", 2, "apikey:a"},
      {"apikey:a", 1, R"({"instance": "twin"})", "HELD", "claim", 1, "apikey:a"},
      {"apikey:a", 1, R"({"expected_version": 0})", "STALE", "claim", 1, "apikey:a"},
      {"apikey:a", 99, R"({"renew": true})", "APPLIED", "renew", 1, "apikey:a"},
      {"apikey:a", 1, R"({"renew": true, "expected_version": 5})", "NOT_HOLDER", "renew", 1, "apikey:a"},
      {"apikey:a", 1, R"({"lease_seconds": 0})", "APPLIED", "release", 2, ""},
      {"apikey:b", 59, "{}", "HELD", "claim", 1, "apikey:a"},
      {"apikey:b", 60, "{}", "APPLIED", "takeover", 2, "apikey:b"},
      {"apikey:b", 1, R"({"lease_seconds": 0})", "HELD", "release", 1, "apikey:a"},
      {"apikey:b", 60, R"({"renew": true})", "NOT_HOLDER", "renew", 1, "apikey:a"}};
  for (const Case& given : cases) {
    SCOPED_TRACE(testing::Message() << given.who << " after " << given.seconds_later << "s: " << given.body);
    Scene scene;
    scene.write<api::Claim>("work", "{}");
    scene.who.identity = given.who;
    scene.now += seconds(given.seconds_later);
    const Decision decision = scene.write<api::Claim>("work", given.body);
    EXPECT_EQ(outcome_of(decision), given.outcome);
    EXPECT_EQ(decision.row->op, given.op);
    EXPECT_EQ(scene.state.field("work").version, given.version);
    EXPECT_EQ(scene.state.field("work").holder, given.holder);
  }
}

TEST(Claims, ARenewalShortensTheLeaseOnlyOnRequest) {
  Scene scene;
  scene.write<api::Claim>("work", R"({"lease_seconds": 3600})");
  EXPECT_EQ(scene.write<api::Claim>("work", R"({"renew": true})").row->lease_expires_at, scene.now + seconds(3600));
  EXPECT_EQ(scene.write<api::Claim>("work", R"({"renew": true, "lease_seconds": 5})").row->lease_expires_at,
            scene.now + seconds(5));
}

TEST(Fences, HoldForTheHolderAloneUntilATakeover) {
  const std::string fenced = R"({"value": 1, "based_on": [{"field": "work", "version": 1, "kind": "fence"}]})";
  Scene scene;
  scene.write<api::Claim>("work", "{}");
  scene.now += seconds(600);
  EXPECT_EQ(outcome_of(scene.write<api::Put>("note", fenced)), "APPLIED");
  scene.who.identity = "apikey:b";
  EXPECT_EQ(outcome_of(scene.write<api::Put>("note", fenced)), "STALE_PREMISE");
  scene.write<api::Claim>("work", "{}");
  scene.who.identity = "apikey:a";
  EXPECT_EQ(outcome_of(scene.write<api::Put>("note", fenced)), "STALE_PREMISE");
}

TEST(Inference, FollowsItsTable) {
  struct Case {
    const char* field;
    const char* body;
    int seconds_later;
    const char* outcome;
    bool lacks_read;
  };
  const std::vector<Case> cases{
      {"note", R"({"value": 1})", 900, "STALE_PREMISE", false},
      {"note", R"({"value": 1})", 901, "STALE_PREMISE", false},
      {"note", R"({"value": 1, "based_on": []})", 0, "APPLIED", false},
      {"note", R"({"value": 1, "based_on": []})", 901, "APPLIED", false},
      {"note", R"({"value": 1, "based_on": [{"field": "log", "version": 0}]})", 0, "APPLIED", false},
      {"note", R"({"value": 1, "based_on": [{"field": "work", "version": 1, "kind": "fence"}]})", 0, "STALE_PREMISE",
       false},
      {"plan", R"({"value": 1, "expected_version": 1})", 0, "APPLIED", false}};
  for (const Case& given : cases) {
    SCOPED_TRACE(given.body);
    Scene scene;
    scene.write<api::Claim>("work", "{}");
    scene.write<api::Put>("plan", R"({"value": 1, "expected_version": 0})");
    scene.seen = LabelledRead{{{"plan", {0, "e1", scene.now}}}};
    scene.now += seconds(given.seconds_later);
    const Decision decision = scene.write<api::Put>(given.field, given.body);
    EXPECT_EQ(outcome_of(decision), given.outcome);
    EXPECT_EQ(decision.grounds.lacks_read, given.lacks_read);
  }
}

TEST(Inference, AReadFromAnEarlierEpochHasMoved) {
  Scene scene;
  scene.write<api::Put>("plan", R"({"value": 1, "expected_version": 0})");
  scene.seen = LabelledRead{{{"plan", {1, "e0", scene.now}}}};
  EXPECT_EQ(outcome_of(scene.write<api::Put>("note", R"({"value": 1})")), "STALE_PREMISE");
}

TEST(Inference, AScopeVouchesOnlyForTheVersionAfterTheOneItSaw) {
  Scene scene;
  LabelledRead seen{{{"log", {0, "", scene.now}}}};
  const auto append_own = [&] {
    const Decision decision = scene.write<api::Append>("log", R"({"value": "mine"})");
    note_write(seen, *decision.row, decision.grounds, scene.now, false);
    return seen.fields["log"].version;
  };
  EXPECT_EQ(append_own(), 1);
  scene.write<api::Append>("log", R"({"value": "another's"})");
  EXPECT_EQ(append_own(), 1);
}

TEST(Inference, OnlyARecentReadMeetsTheDemandForAPremise) {
  for (const auto& [seconds_later, outcome] : {std::pair(900, "APPLIED"), {901, "PREMISE_REQUIRED"}}) {
    Scene scene;
    scene.field("note").needs_premises = true;
    scene.seen = LabelledRead{{{"plan", {0, "", scene.now}}}};
    scene.now += seconds(seconds_later);
    EXPECT_EQ(outcome_of(scene.write<api::Put>("note", R"({"value": 1})")), outcome);
  }
}

TEST(Numbering, CountsAcrossSkips) {
  const Skips skips{{0, 5}, {6, 100}};
  const std::vector<int64_t> versions{0, 5, 6, 100, 101};
  for (int64_t count = 0; count < std::ssize(versions); ++count) {
    EXPECT_EQ(version_after(skips, count), versions[count]);
    EXPECT_EQ(count_up_to(skips, versions[count]), count);
    EXPECT_FALSE(is_skipped(skips, versions[count]));
  }
  for (const int64_t version : {1, 4, 7, 99}) EXPECT_TRUE(is_skipped(skips, version));
  EXPECT_EQ(count_up_to(skips, 99), 2);
}

TEST(Expiry, CountsFromCreationOrFromTheLastWrite) {
  for (const bool from_last_write : {false, true}) {
    Scene scene;
    scene.definition.ttl = {seconds(100), from_last_write};
    const Timestamp start = scene.now;
    const auto expiry_after = [&](const char* field) {
      scene.write<api::Put>(field, R"({"value": 1})");
      scene.now += seconds(10);
      return std::chrono::duration_cast<seconds>(*scene.state.expires_at - start).count();
    };
    EXPECT_EQ(expiry_after("plan"), 100) << "a refusal starts the chain";
    EXPECT_EQ(expiry_after("note"), 110) << "the record is created";
    EXPECT_EQ(expiry_after("plan"), 110) << "a refusal prolongs nothing";
    EXPECT_EQ(expiry_after("note"), from_last_write ? 130 : 110);
  }
}

}  // namespace
}  // namespace kslate
