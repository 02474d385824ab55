#pragma once

#include <fmt/format.h>

#include <future>

#include "engine/upkeep/migrate.h"
#include "engine/upkeep/worker.h"
#include "sites.h"

namespace kslate {

/// Who makes a call, and under what label.
struct Sender {
  std::string name = "a";
  std::string label;
  bool is_model = false;
};

/// An engine on either store, with one class, `things`. Records are named by their ids.
class Fleet : public testing::TestWithParam<std::string> {
 protected:
  using Query = std::map<std::string, std::string, std::less<>>;

  void SetUp() override {
    site_ = new_site(GetParam());
    open();
  }

  /// Restarts the engine. `more_spec` goes into the class's spec.
  void open(const std::string& more_spec = "", Rates rates = {}) {
    engine_.reset();
    engine_.emplace(site_->open(), 100000, rates);
    engine_->classes().install(policy_of("{" + more_spec + R"(fields: {
        plan: {}, note: {mode: soft}, log: {mode: append}, permit: {mode: authority}, language: {mode: soft, index: true},
        input: {mode: soft, infer: false}, work: {mode: task, lease: 600s, reopen_on: [input], infer: false},
        stage: {enum: [draft, review, paid], initial: [draft], transitions: {draft: [review], review: [paid]}}},
      roles: {
        all: {identities: ["apikey:a", "apikey:b"], read: ["*"], write: ["*"], claim: ["*"], spend: ["*"], request: ["*"], redact: true},
        blind: {identities: ["apikey:blind"], read: [plan], write: [stage]}}})"),
                               "test");
  }

  static Call call_of(const Sender& by, Op operation, const std::string& id, const std::string& field = "",
                      const std::string& body = "", const Query& query = {}) {
    return {.op = operation,
            .class_name = "things",
            .id = id,
            .field = field,
            .members = operation->writes() ? members_of(body) : to_json(query),
            .label = by.label,
            .by_model = by.is_model};
  }
  static PrincipalPtr principal(const Sender& by) {
    return std::make_shared<Principal>(Principal{"apikey:" + by.name});
  }

  Json send(const Sender& by, Op operation, const std::string& id, const std::string& field = "",
            const std::string& body = "", const Query& query = {}) {
    return ask(*engine_, principal(by), call_of(by, operation, id, field, body, query));
  }
  Json read(const Sender& by, const std::string& id, const Query& query = {}) {
    return send(by, op<api::GetRecord>(), id, "", "", query);
  }
  Json field_of(const std::string& id, const std::string& field) { return send({}, op<api::GetField>(), id, field); }

  /// `more` is further members of the body, each after a comma.
  Json put(const Sender& by, const std::string& id, const std::string& field, const Json& value,
           const std::string& more = "") {
    return send(by, op<api::Put>(), id, field, fmt::format(R"({{"value": {}{}}})", compact(value), more));
  }
  Json append(const Sender& by, const std::string& id, const std::string& more = "") {
    return send(by, op<api::Append>(), id, "log", fmt::format(R"({{"value": "did"{}}})", more));
  }
  Json claim(const Sender& by, const std::string& id, const std::string& body = "") {
    return send(by, op<api::Claim>(), id, "work", body);
  }
  Json grant(const std::string& id, int seconds) {
    return send(
        {}, op<api::Grant>(), id, "permit",
        fmt::format(R"({{"value": 1, "to": "apikey:b", "expires_seconds": {}, "expected_version": 0}})", seconds));
  }
  Json spend(const std::string& id) { return send({"b"}, op<api::Spend>(), id, "permit", R"({"value": 1})"); }

  static std::string expecting(int64_t version) { return fmt::format(R"(, "expected_version": {})", version); }
  static std::string on(const std::string& field, int64_t version, const std::string& id = "",
                        std::string_view kind = "") {
    const Premise premise{field, version, std::string(kind), "", false, id.empty() ? "" : "things/" + id};
    return fmt::format(R"(, "based_on": [{}])", compact(to_json(premise)));
  }

  /// The error, or OK.
  static std::string outcome(const Json& answer) {
    return answer.text("error").empty() ? "OK" : std::string(answer.text("error"));
  }
  static int64_t version(const Json& answer) { return answer.at("version").as_int64(); }

  std::string verified() {
    Json page = Json::object();
    do {
      page = send({}, op<api::VerifyStore>(), "", "", "", {{"cursor", std::string(page.text("next"))}});
    } while (!page.text("next").empty());
    return outcome(page);
  }
  void work() { Upkeep(*engine_).finish(); }

  void move_to_the_other_store() {
    const Timestamp now = engine_->store().now();
    auto other = new_site(GetParam() == "embedded" ? "postgres" : "embedded");
    other->step(now - system_now());
    migrate_store(engine_->store(), *other->open(), [](std::string_view, Tally) {});
    engine_.reset();
    site_ = std::move(other);
    open();
  }

  std::unique_ptr<Site> site_;
  std::optional<Engine> engine_;
};

// NOLINTBEGIN(bugprone-macro-parentheses): a class's name cannot be put in parentheses.
#define KSLATE_ON_BOTH_STORES(suite) \
  class suite : public Fleet {};     \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values("embedded", "postgres"))
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace kslate
