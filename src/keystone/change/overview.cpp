#include "keystone/change/overview.h"

#include <fmt/format.h>

#include <set>

#include "api/reads.h"
#include "terminal/output.h"

namespace kslate::keystone {
namespace {

Milestone pending(std::string owner, std::string what) { return {std::move(owner), "pending", std::move(what)}; }

/// `field` is the one whose time it has.
Milestone reached(const Record& record, std::string_view field, std::string state, std::string what) {
  return {std::string(owner_of_class(class_of(record.name())).name), std::move(state), std::move(what), record.name(),
          record.time_of(field)};
}

Milestone goal_milestone(const Goal& goal) {
  if (goal.state == "dropped") return reached(goal.record, "state", "failed", goal.purpose + " (the goal is dropped)");
  return reached(goal.record, "purpose", "done", goal.purpose);
}

Milestone plan_milestone(const Change& change) {
  if (!change.step) return pending("planner", "in no plan");
  const Texts waits_for = change.step->waits_for.value_or(Texts());
  return {"planner", waits_for.empty() ? "done" : "open",
          fmt::format("step {}: {}", change.step->name,
                      waits_for.empty() ? change.step->state : fmt::format("waits for {}", fmt::join(waits_for, ", "))),
          record_name("plan-runs", change.directive.where.plan_run)};
}

Milestone directive_milestone(const Directive& directive) {
  const Record& record = directive.record;
  if (directive.state == "dropped") {
    const std::string_view reason = record.field("state").text("evidence");
    return reached(record, "state", "failed", reason.empty() ? "dropped" : fmt::format("dropped: {}", reason));
  }
  if (directive.is_approved) return reached(record, "approval", "done", "approved by " + directive.approver);
  return record.has("approval") ? reached(record, "content", "stale", "edited after its approval")
                                : reached(record, "content", "open", "waits for approval");
}

Milestone run_milestone(const Change& change) {
  if (change.runs.empty()) return pending("run", "no agent has run");
  const Run& run = change.runs.back();
  if (run.is_redacted) return reached(run.record, "state", "stale", "redacted");
  if (run.state == "running")
    return reached(run.record, "state", "open", fmt::format("running, as process {}", run.start.pid));
  if (run.start.directive_digest != change.directive.digest && !change.directive.content.instructions.empty())
    return reached(run.record, "state", "stale", "ran on an earlier text");
  if (!run.succeeded())
    return reached(run.record, "state", "failed", run.state == "died" ? "died" : run.result.ending());
  std::set<std::string> commits;
  for (const Run& each : change.runs) commits.insert(each.result.commits.begin(), each.result.commits.end());
  return reached(run.record, "state", "done",
                 "made " + terminal::counted(std::ssize(commits), "commit", "commits") +
                     (change.runs.size() > 1 ? fmt::format(" in {} runs", change.runs.size()) : ""));
}

/// The one that the permit rested on, once that is spent.
const Review* deciding_review(const Look& look) {
  const Change& change = look.change;
  return change.is_committed() ? change.review_named(change.permit.action.review) : change.review_of(look.facts.head);
}

std::vector<Check> checks_of(const Look& look) {
  std::vector<Check> checks;
  if (const Review* review = deciding_review(look); look.change.is_committed())
    return review != nullptr && review->verdict ? review->verdict->checks : checks;
  for (const Standing& standing : standings(look.change.reviews, look.facts.candidate(), look.facts.required)) {
    if (standing.is_of_commit || !standing.check->succeeded()) checks.push_back(*standing.check);
  }
  return checks;
}

Milestone review_milestone(const Look& look) {
  const std::string commit = short_commit(look.facts.head);
  if (const Review* review = deciding_review(look)) {
    const auto at = [&](const char* state, const char* what) {
      return reached(review->record, "verdict", state, commit + what);
    };
    if (look.change.is_committed() || look.state.may_land()) return at("done", " passed its review");
    if (!std::ranges::all_of(checks_of(look), &Check::succeeded)) return at("failed", " failed its review");
    const bool is_held_up =
        look.change.directive.is_open() || std::ranges::any_of(look.change.findings(), &Finding::blocks);
    return is_held_up ? at("failed", " may not land") : at("done", " passed its review");
  }
  if (look.change.reviews.empty()) return pending("assurance", "not reviewed");
  const Review& last = look.change.reviews.back();
  if (last.subject.commit == look.facts.head)
    return reached(last.record, "subject", "open", "its checks have not finished");
  return reached(last.record, "subject", "stale",
                 look.facts.outage.empty() ? "the branch has moved since its review" : "the remote cannot be asked");
}

/// When the permit was last granted. Its field has the time of its spend, if it has had one.
std::string time_of_grant(const Workspace& workspace, const Permit& permit) {
  Call call{.op = op<api::History>(), .class_name = "permits", .id = permit.record.id()};
  call.members = Json::object({{"field", "merge"}, {"outcome", kApplied}});
  const Json history = Session(workspace, "vantage", {}, {"identity"}).ask(call);
  for (const Json& row : history.at("rows").as_array()) {
    if (row.text("op") == ops::kGrant) return std::string(row.text("at"));
  }
  return permit.record.time_of("merge");
}

Milestone permit_milestone(const Workspace& workspace, const Look& look) {
  const Permit& permit = look.change.permit;
  if (permit.state.empty()) return pending("identity", "no permit");
  if (permit.state == "granted" && permit.basis != look.basis().text())
    return reached(permit.record, "merge", "stale", "what its grantor saw has changed");
  if (permit.state != "granted" && permit.state != "spent")
    return reached(permit.record, "merge", "stale", "the permit is " + permit.state);
  return {"identity", "done", fmt::format("allowed by {}; the permit is {}", permit.approver, permit.state),
          permit.record.name(), time_of_grant(workspace, permit)};
}

std::vector<PastReview> past_reviews(const Change& change) {
  std::vector<PastReview> reviews;
  for (const Review& review : change.reviews) {
    const char* verdict = review.passed() ? "passed" : "failed";
    reviews.push_back({review.record.name(), review.subject.commit, review.record.time_of("subject"),
                       review.verdict ? verdict : "unfinished", review.verdict.value_or(Verdict()).checks});
  }
  return reviews;
}

std::optional<Json> context_of(const Workspace& workspace, const Directive& directive) {
  if (directive.content.context.empty()) return std::nullopt;
  Json context = Json::object({{"digest", directive.content.context}});
  Session session(workspace, "vantage", {}, {"ctx"});
  for (const Citation& cited : directive.record.citations("content")) {
    const Record pack = class_of(cited.record) == "packs" ? session.find("packs", id_of(cited.record)) : Record();
    if (pack.value("content").is_object())
      context.set("record", pack.name()).set("items", member(pack.value("content"), "items"));
  }
  return context;
}

Milestone merge_milestone(const Change& change) {
  const Merge& merge = change.merge;
  if (change.outcome() == "merged")
    return reached(
        merge.record, "outcome", "done",
        fmt::format("merged into {} as {}", change.directive.where.target, short_commit(merge.merge_commit)));
  if (change.outcome() == "failed") return reached(merge.record, "outcome", "failed", merge.reason);
  return change.is_committed() ? reached(merge.record, "proposal", "open", "the merge is unfinished")
                               : pending("ledger", "not merged");
}

/// The two sides of what the change adds to the target or, once merged, added. They are empty if git lacks them.
std::pair<std::string, std::string> sides_of(const Git& git, const Look& look) {
  const Change& change = look.change;
  const Facts& facts = look.facts;
  if (change.outcome() == "merged" && !git.commit_of(change.merge.merge_commit).empty())
    return {base_of_merge(git, change), change.merge.merge_commit};
  if (!facts.merged.tree.empty()) return {facts.base, facts.merged.tree};
  const Review* review = deciding_review(look);
  const std::string base = change.is_committed() && review != nullptr ? review->subject.base : facts.base;
  const Finished fork = base.empty() || facts.head.empty() ? Finished() : git.attempt({"merge-base", base, facts.head});
  return {fork.output.substr(0, fork.output.find('\n')), facts.head};
}

}  // namespace

const Review* review_of_tree(const Change& change, const std::string& tree) {
  const Review* newest = nullptr;
  for (const Review& review : change.reviews) {
    if (review.verdict && review.subject.tree == tree && review.subject.commit == change.permit.action.commit)
      newest = &review;
  }
  return newest;
}

std::string base_of_merge(const Git& git, const Change& change) {
  const std::string& merge = change.merge.merge_commit;
  const Review* review = change.review_named(change.permit.action.review);
  const bool is_line = change.merge.forge.method == "rebase" || merge == change.permit.action.commit;
  if (!is_line || review == nullptr || review->subject.base.empty()) return git.commit_of(merge + '^');
  // A rebase or a fast-forward puts the branch's commits on the target's own line, with their authors and dates.
  const auto described = [&](const std::string& head, const char* format) {
    return git.lines({"log", "--first-parent", "--no-show-signature", format, head, '^' + review->subject.base, "--"});
  };
  const Texts own = described(change.permit.action.commit, "--format=%at %ae %s");
  for (const std::string& line : described(merge + '^', "--format=%H %at %ae %s")) {
    if (std::ranges::count(own, line.substr(line.find(' ') + 1)) == 0) return line.substr(0, line.find(' '));
  }
  return review->subject.base;
}

Overview overview_of(const Workspace& workspace, const Look& look) {
  const Change& change = look.change;
  const Stage stage = look.state.stage;
  Overview shown{.id = change.directive.id,
                 .state = std::string(name_of(stage)),
                 .instructions = change.directive.content.text(),
                 .where = change.directive.where,
                 .commit = look.facts.head,
                 .basis = change.is_committed() ? change.permit.basis : look.basis().text(),
                 .work_basis = look.basis().text(),
                 .context = context_of(workspace, change.directive),
                 .stages = {goal_milestone(change.goal), plan_milestone(change), directive_milestone(change.directive),
                            run_milestone(change), review_milestone(look), permit_milestone(workspace, look),
                            merge_milestone(change)},
                 .reviews = past_reviews(change),
                 .obstacles = stage > Stage::kQueued && stage < Stage::kReady ? look.state.obstacle_texts() : Texts(),
                 .warnings = look.state.warnings,
                 .checks = checks_of(look),
                 .findings = change.findings()};
  if (stage == Stage::kUnapproved) shown.basis = basis_of(change.goal, change.directive).text();
  if (stage == Stage::kUnapproved || stage == Stage::kReady)
    shown.approval = {stage == Stage::kReady ? "merge" : "instructions", shown.basis};
  const Git git = workspace.git();
  if (const auto [from, to] = sides_of(git, look); !from.empty()) {
    shown.files = changed_files(git, from, to);
    shown.patch = patch_between(git, from, to);
  }
  return shown;
}

}  // namespace kslate::keystone
