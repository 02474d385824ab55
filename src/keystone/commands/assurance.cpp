#include <fmt/format.h>

#include "keystone/actions/reviewing.h"
#include "keystone/commands/commands.h"
#include "keystone/settings.h"

namespace kslate::keystone {
namespace {

const Argument kReview{"REVIEW", "The review's id"};

Outcome review(const Input& input) {
  const Review done =
      review_work(Workspace::open(), input.text("ID"), input.text("--run"), input.all("--check"), echo_output);
  Outcome outcome = reported(done.record, fmt::format("the checks {} on {}", done.passed() ? "passed" : "failed",
                                                      short_commit(done.subject.commit)));
  outcome.ok = done.passed();
  return outcome;
}

Outcome add_finding(const Input& input) {
  const std::string text = text_in(input);
  const bool is_blocking = input.has("--blocking");
  Session session(Workspace::open(), "assurance", {"assurance"});
  const Review review = review_of(session, session.get("reviews", input.text(kReview.name)));
  const auto is_same = [&](const Finding& kept) {
    return kept.text == text && kept.is_blocking == is_blocking && kept.resolution.empty();
  };
  const int64_t number = std::ranges::find_if(review.findings, is_same) - review.findings.begin() + 1;
  Json finding = Json::object({{"text", text}, {"blocking", is_blocking}});
  if (number > std::ssize(review.findings))
    session.commit(Edit(review.record).append("findings", finding).resting_on("findings"));
  return {finding.add("number", number), {fmt::format("{}: finding {}", review.record.name(), number)}};
}

Outcome resolve(const Input& input) {
  const int64_t number = input.count("NUMBER").value_or(0);
  const Workspace workspace = Workspace::open();
  const Json resolution =
      to_json(Resolution{.finding = number, .text = input.prose(), .by = workspace.git().identity()});
  Session session(workspace, "assurance", {"assurance"});
  const Review review = review_of(session, session.get("reviews", input.text(kReview.name)));
  if (number < 1 || number > std::ssize(review.findings))
    throw std::runtime_error(fmt::format("the review has no finding {}", number));
  if (review.findings[number - 1].resolution.empty())
    session.commit(Edit(review.record).append("resolutions", resolution));
  return {resolution, {fmt::format("{}: finding {} is resolved", review.record.name(), number)}};
}

Outcome withdraw(const Input& input) {
  const Workspace workspace = Workspace::open();
  const std::string check = masked_commands({input.text("--check")}).front();
  const Json resolution = to_json(Resolution{.check = check, .text = input.prose(), .by = workspace.git().identity()});
  if (std::ranges::count(settings_of(workspace).required_checks(), check) > 0)
    throw std::runtime_error("the repository requires that check; `keystone init --check` sets which it does");
  Session session(workspace, "assurance", {"assurance"});
  const Review review = review_of(session, session.get("reviews", input.text(kReview.name)));
  if (std::ranges::count(review.subject.checks, check) == 0) throw std::runtime_error("the review has no such check");
  if (std::ranges::count(review.withdrawn, check) == 0)
    session.commit(Edit(review.record).append("resolutions", resolution));
  return {resolution, {fmt::format("{}: the check is withdrawn", review.record.name())}};
}

Outcome may_land(const Input& input) {
  const Look look = look_at(Workspace::open(), "assurance", input.text(kDirective.name));
  const State& state = look.state;
  const std::string& head = look.facts.head;
  Outcome outcome{Json::object({{"may_land", state.may_land()},
                                {"commit", head},
                                {"obstacles", to_json(state.obstacle_texts())},
                                {"warnings", to_json(state.warnings)}}),
                  {},
                  state.may_land()};
  for (const std::string& warning : state.warnings) outcome.lines.push_back("note: " + warning);
  for (const Obstacle& obstacle : state.obstacles) outcome.lines.push_back("no: " + obstacle.text);
  if (!outcome.ok) return outcome;
  outcome.data.add("review", look.change.review_of(head)->id).add("basis", look.basis().text());
  outcome.lines.push_back(
      fmt::format("yes: {} at {} may land", look.change.directive.where.branch, short_commit(head)));
  outcome.lines.push_back("basis: " + look.basis().text());
  return outcome;
}

Json describe(Session& session, const Record& record, bool whole) {
  if (!whole) return record.values();
  const Review review = review_of(session, record);
  return values_with(session, record, {"landed"})
      .add("findings", to_json(review.findings))
      .add("withdrawn", to_json(review.withdrawn));
}

}  // namespace

void add_assurance(Commands& commands) {
  commands.push_back({"assurance",
                      "review",
                      "Check what a run's branch, as the remote has it, would make of the target",
                      {kId,
                       {"--run", "The run whose work it is"},
                       {"--check", "A shell command, besides those that init set; may be repeated", Argument::kMany}},
                      review,
                      kPerson});
  commands.push_back(
      {"assurance",
       "finding",
       "Add a finding to a review",
       {kReview, kText, kTextFile, {"--blocking", "The change may not land until it is resolved", Argument::kFlag}},
       add_finding});
  commands.push_back({"assurance",
                      "resolve",
                      "Say why a finding no longer stands",
                      {kReview, {"NUMBER", "The finding"}, kText, kTextFile},
                      resolve,
                      kPerson});
  commands.push_back({"assurance",
                      "withdraw",
                      "Say why a check that was given by mistake does not count",
                      {kReview, kText, kTextFile, {"--check", "Its command"}},
                      withdraw,
                      kPerson});
  commands.push_back(
      {"assurance", "may-land", "Say whether the branch, as it is now, may land", {kDirective}, may_land});
  add_list_and_show(commands, {{"reviews", {"id", "directive", "verdict.passed", "subject.commit"}, describe}});
}

}  // namespace kslate::keystone
