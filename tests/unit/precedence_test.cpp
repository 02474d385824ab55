#include "scene.h"

namespace kslate {
namespace {

/// A write that would apply, until faults are added to it.
struct Attempt : Scene {
  explicit Attempt(Op chosen) : verb(chosen), name(chosen == op<api::Put>() ? "status" : "work") {
    write<api::Put>("plan", R"({"value": 1, "expected_version": 0})");
    body = parse_json(R"({"evidence": "seen", "expected_version": 0, "based_on": [{"field": "plan", "version": 1}]})");
    if (verb == op<api::Put>()) body.add("value", "resolved");
  }

  Decision run() {
    return verb == op<api::Put>() ? write<api::Put>(name, compact(body)) : write<api::Claim>(name, compact(body));
  }

  Op verb;
  std::string name;
  Json body;
};

struct Fault {
  int step;
  const char* outcome;
  /// Tells apart faults that share an outcome.
  const char* message;
  void (*add)(Attempt&);
  Op only = nullptr;

  bool fits(Op verb) const { return only == nullptr || only == verb; }
};

void hold_work(Attempt& attempt, Timestamp until) {
  FieldState& task = attempt.state.fields["work"];
  task.holder = "apikey:rival";
  task.lease_expires_at = until;
}

// In the order of precedence. Steps 1 and 2, and the unknown class, come before the rules; tests/e2e has them.
const std::vector<Fault> kFaults{
    {3, "CLASS_GONE", "left the policy", [](Attempt& a) { a.definition.tombstone = true; }},
    {3, "SCOPE_DENIED", "has no role", [](Attempt& a) { a.who.identity = "oidc:stranger"; }},
    {4, "MALFORMED", "unknown member", [](Attempt& a) { a.body.set("author", "me"); }},
    {4, "MALFORMED", "idPattern", [](Attempt& a) { a.state.record = "things/other"; }},
    {5, "SCOPE_DENIED", "may not", [](Attempt& a) { a.definition.roles[0].write = a.definition.roles[0].claim = {}; }},
    {6, "WEAK_IDENTITY", "sa-bound", [](Attempt& a) { a.definition.min_strength = Strength::kSaBound; }},
    {7, "MALFORMED", "enum", [](Attempt& a) { a.field("status").allowed = {"open"}; }, op<api::Put>()},
    {7, "MALFORMED", "lease_seconds", [](Attempt& a) { a.body.set("lease_seconds", 86401); }, op<api::Claim>()},
    {7, "TOO_LARGE", "invocation",
     [](Attempt& a) { a.body.set("invocation", Json::object({{"x", std::string(1024, 'x')}})); }},
    {8, "EVIDENCE_REQUIRED", "evidence",
     [](Attempt& a) {
       a.field(a.name).needs_evidence = true;
       a.body.set("evidence", " \n");
     }},
    {9, "KEY_REUSED", "Idempotency-Key", [](Attempt& a) { a.earlier = {.fingerprint = "another", .at = a.now}; }},
    {9, "REPLAYED", "",
     [](Attempt& a) {
       if (!a.earlier) a.earlier = {.fingerprint = fingerprint("", "request"), .at = a.now};
     }},
    {10, "PREMISE_REQUIRED", "fence", [](Attempt& a) { a.field(a.name).fence = "work"; }},
    {11, "STALE", "not 7", [](Attempt& a) { a.body.set("expected_version", 7); }, op<api::Put>()},
    {11, "STALE", "epoch", [](Attempt& a) { a.body.set("epoch", "e0"); }, op<api::Claim>()},
    {11, "HELD", "apikey:rival", [](Attempt& a) { hold_work(a, a.now + std::chrono::seconds(1)); }, op<api::Claim>()},
    {11, "NOT_HOLDER", "claim it first",
     [](Attempt& a) {
       a.body.set("done", true);
       if (a.body.find("lease_seconds") == nullptr) a.body.add("lease_seconds", 0);
     },
     op<api::Claim>()},
    {12, "STALE_PREMISE", "plan", [](Attempt& a) { a.state.fields["plan"].version = 2; }},
    {13, "CHECKPOINT_REQUIRED", "agent", [](Attempt& a) { a.definition.checkpoint = {.required = {"agent"}}; },
     op<api::Put>()},
};

void expect_decides(const Fault& first, const Fault& second, Op verb) {
  SCOPED_TRACE(testing::Message() << verb->name << ": step " << first.step << ' ' << first.outcome << " with step "
                                  << second.step << ' ' << second.outcome);
  Attempt attempt(verb);
  first.add(attempt);
  second.add(attempt);
  const Decision decision = attempt.run();
  ASSERT_EQ(outcome_of(decision), first.outcome);
  if (decision.is_replay()) return;
  EXPECT_NE(decision.refusal->message.find(first.message), std::string::npos) << decision.refusal->message;
  EXPECT_EQ(decision.row.has_value(), first.step != 4);
  EXPECT_EQ(attempt.state.record_version, 1);
}

TEST(Precedence, TheWriteWithNoFaultApplies) {
  for (const Op verb : {op<api::Put>(), op<api::Claim>()}) EXPECT_EQ(outcome_of(Attempt(verb).run()), "APPLIED");
}

TEST(Precedence, TheEarlierOfEveryPairOfFaultsDecides) {
  for (const Op verb : {op<api::Put>(), op<api::Claim>()}) {
    for (auto first = kFaults.begin(); first != kFaults.end(); ++first) {
      for (auto second = first; second != kFaults.end(); ++second) {
        if (first->fits(verb) && second->fits(verb)) expect_decides(*first, *second, verb);
      }
    }
  }
}

TEST(Precedence, KeepingOrGivingUpATaskNeedsNoPremise) {
  Attempt attempt(op<api::Claim>());
  attempt.field("work").needs_premises = true;
  EXPECT_EQ(outcome_of(attempt.write<api::Claim>("work", "{}")), "PREMISE_REQUIRED");
  EXPECT_EQ(outcome_of(attempt.run()), "APPLIED");
  for (const char* body : {R"({"renew": true})", R"({"lease_seconds": 0})"})
    EXPECT_EQ(outcome_of(attempt.write<api::Claim>("work", body)), "APPLIED");
}

TEST(Precedence, AStrangerLeavesNoRowWhereThereIsNoRecord) {
  Scene scene;
  scene.who.identity = "oidc:stranger";
  const Decision decision = scene.write<api::Put>("note", R"({"value": 1})");
  EXPECT_EQ(outcome_of(decision), "SCOPE_DENIED");
  EXPECT_FALSE(decision.row);
}

TEST(Precedence, AnUntrustedWriteKeepsOnlyTheStartOfItsEvidence) {
  Scene scene;
  scene.definition.roles[0].write = {};
  std::string evidence = "x";
  while (evidence.size() < 5000) evidence += "é";
  const Write write{{.record = "things/t-1", .field = "note"}, {"secret", evidence, Json::object()}};
  EXPECT_FALSE(admit({}, scene.definition, scene.who, write).keeps_payload);
  const Payload kept = remnant_of(write.payload);
  EXPECT_FALSE(kept.value);
  EXPECT_FALSE(kept.invocation);
  EXPECT_EQ(kept.evidence, evidence.substr(0, 4095));
}

}  // namespace
}  // namespace kslate
