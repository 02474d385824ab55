#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include "base/crypto.h"
#include "keystone/change.h"
#include "keystone/commands/commands.h"
#include "keystone/git.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

namespace fs = std::filesystem;

/// For all of a review's checks together.
constexpr size_t kOutputBytes = 128 << 10;
constexpr size_t kMostChecks = 64;
const Argument kReview{"REVIEW", "The review's id"};

/// Fixes which commit the review is of.
Record begin(const Workspace& workspace, const Input& input) {
  Session session(workspace, "assurance", {"assurance"}, {"dispatch", "run"});
  const Record run = session.get("executions", input.text("--run"));
  const Record review = session.find("reviews", input.text("ID"));
  const Record directive = session.get("directives", run.text("directive"));
  if (member(run.value("result"), "exit_status") != Json(0)) {
    throw std::runtime_error(fmt::format("the run {} has not finished with exit status 0", run.id()));
  }
  const Git git(workspace.repository());
  const std::string branch = directive.text("assignment", "branch");
  std::string commit = git.fetch(directive.text("assignment", "remote"), branch);
  if (commit.empty()) commit = review.text("subject", "commit");
  if (commit.empty()) throw std::runtime_error(fmt::format("the remote has no branch {}; push it first", branch));
  if (review.exists() && commit != review.text("subject", "commit")) {
    throw std::runtime_error(fmt::format("the review {} is of {}, and {} is now at {}; choose another id", review.id(),
                                         short_commit(review.text("subject", "commit")), branch, short_commit(commit)));
  }
  if (const std::string made = run.text("result", "head"); made.empty() || !git.is_ancestor(made, commit)) {
    throw std::runtime_error(
        fmt::format("{} on the remote does not hold the work of the run {}; push it, or run again", branch, run.id()));
  }
  const Json subject = Json::object({{"commit", commit},
                                     {"branch", branch},
                                     {"run", run.id()},
                                     {"directive_digest", run.text("start", "directive_digest")},
                                     {"checks", to_json(input.all("--check"))}});
  return session.create(review,
                        Edit(review).put("directive", directive.id()).put("subject", subject, {run.cite("result")}));
}

/// In a checkout of its own, so that the checks see the commit and nothing else.
Json run_checks(const Workspace& workspace, const Record& review) {
  const fs::path folder = fs::temp_directory_path() / ("keystone-review-" + random_hex(8));
  const absl::Cleanup remove = [&] {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  };
  fs::create_directory(folder);
  fs::permissions(folder, fs::perms::owner_all);
  Git(workspace.repository()).run({"clone", "--quiet", "--shared", "--no-checkout", ".", folder});
  // A shallow repository shares only what its refs reach.
  if (const std::string commit = review.text("subject", "commit"); Git(folder).commit_of(commit).empty()) {
    Git(folder).run({"fetch", "--quiet", "--update-shallow", workspace.repository(), commit});
  }
  Git(folder).run({"checkout", "--quiet", "--detach", review.text("subject", "commit")});
  const Json::Array& commands = review.value("subject").at("checks").as_array();
  Json::Array checks;
  bool passed = true;
  for (const Json& command : commands) {
    const Finished finished =
        run_program({.words = {"sh", "-c", "--", command.as_string()},
                     .folder = folder,
                     .environment = {{"KEYSTONE_DIR", workspace.folder()}, {"KEYSTONE_REVIEW", review.id()}},
                     .joins_streams = true,
                     .kept_bytes = kOutputBytes / commands.size(),
                     .echo = echo_output});
    passed = passed && finished.status == 0;
    checks.push_back(kept_output(finished).add("command", command));
  }
  return Json::object(
      {{"commit", review.text("subject", "commit")}, {"passed", passed}, {"checks", std::move(checks)}});
}

Outcome review(const Input& input) {
  if (!input.has("--check") || input.all("--check").size() > kMostChecks) {
    throw terminal::UsageError(fmt::format("give from 1 to {} of --check COMMAND", kMostChecks));
  }
  const Workspace workspace = Workspace::open();
  const auto mark = workspace.occupy(record_name("reviews", input.text("ID")));
  Record record = begin(workspace, input);
  if (!record.has("verdict")) {
    const Json verdict = run_checks(workspace, record);
    record = Session(workspace, "assurance", {"assurance"})
                 .commit(Edit(record).put("verdict", verdict, {record.cite("subject")}));
  }
  const bool passed = member(record.value("verdict"), "passed") == Json(true);
  Outcome outcome = reported(record, fmt::format("the checks {} on {}", passed ? "passed" : "failed",
                                                 short_commit(record.text("subject", "commit"))));
  outcome.ok = passed;
  return outcome;
}

Outcome add_finding(const Input& input) {
  const Json finding = Json::object({{"text", input.prose()}, {"blocking", input.has("--blocking")}});
  Session session(Workspace::open(), "assurance", {"assurance"});
  const Record record = session.get("reviews", input.text(kReview.name));
  const Json::Array kept = session.entry_values(record, "findings");
  const int64_t number = std::ranges::find(kept, finding) - kept.begin() + 1;
  if (number > std::ssize(kept)) session.commit(Edit(record).append("findings", finding).resting_on("findings"));
  return {Json(finding).add("number", number), {fmt::format("{}: finding {}", record.name(), number)}};
}

Outcome resolve(const Input& input) {
  const int64_t number = *input.count("NUMBER");
  const Json resolution = Json::object({{"finding", number}, {"text", input.prose()}, {"by", user_name()}});
  Session session(Workspace::open(), "assurance", {"assurance"});
  const Record record = session.get("reviews", input.text(kReview.name));
  const Json::Array findings = findings_of(session, record);
  if (number < 1 || number > std::ssize(findings))
    throw std::runtime_error(fmt::format("the review has no finding {}", number));
  if (findings[number - 1].find("resolution") == nullptr)
    session.commit(Edit(record).append("resolutions", resolution));
  return {resolution, {fmt::format("{}: finding {} is resolved", record.name(), number)}};
}

Outcome may_land(const Input& input) {
  const Workspace workspace = Workspace::open();
  // The remote can be slow, and a mere look must not keep writers waiting for it.
  const std::string head = read_change(workspace, "assurance", input.text(kDirective.name)).branch_head(workspace);
  Session session(workspace, "assurance", {}, kPath);
  const Change change(session, directive_named(session, input.text(kDirective.name)));
  const std::vector<std::string> obstacles = change.obstacles(session, head);
  Outcome outcome{Json::object({{"may_land", obstacles.empty()}, {"commit", head}, {"obstacles", to_json(obstacles)}}),
                  {},
                  obstacles.empty()};
  for (const std::string& obstacle : obstacles) outcome.lines.push_back("no: " + obstacle);
  if (!outcome.ok) return outcome;
  outcome.data.add("review", change.review_of(head)->id()).add("basis", change.basis(head).text());
  outcome.lines = {fmt::format("yes: {} at {} may land", change.where("branch"), short_commit(head)),
                   "basis: " + change.basis(head).text()};
  return outcome;
}

Json describe(Session& session, const Record& record, bool whole) {
  return whole ? values_with(session, record, {"landed"}).add("findings", findings_of(session, record))
               : record.values();
}

}  // namespace

void add_assurance(Commands& commands) {
  commands.push_back(
      {"assurance",
       "review",
       "Run checks on the commit that a run's branch is at on the remote",
       {kId, {"--run", "The run whose work it is"}, {"--check", "A shell command; may be repeated", Argument::kMany}},
       review});
  commands.push_back(
      {"assurance",
       "finding",
       "Add a finding to a review",
       {kReview, kText, kTextFile, {"--blocking", "The commit may not land until it is resolved", Argument::kFlag}},
       add_finding});
  commands.push_back({"assurance",
                      "resolve",
                      "Say why a finding no longer stands",
                      {kReview, {"NUMBER", "The finding"}, kText, kTextFile},
                      resolve});
  commands.push_back(
      {"assurance", "may-land", "Say whether the branch, as it is now, may land", {kDirective}, may_land});
  add_list_and_show(commands, {{"reviews", {"id", "directive", "verdict.passed", "subject.commit"}, describe}});
}

}  // namespace kslate::keystone
