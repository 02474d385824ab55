// `keystone vantage change`: one change, from its goal to its merge.

#include <fmt/format.h>

#include "base/text.h"
#include "keystone/change.h"
#include "keystone/commands/commands.h"
#include "keystone/git.h"
#include "keystone/steps.h"
#include "model/record_class.h"

namespace kslate::keystone {
namespace {

constexpr size_t kDiffBytes = 1 << 20;

Json pending(std::string_view owner, std::string_view what) {
  return Json::object({{"owner", owner}, {"state", "pending"}, {"what", what}});
}

/// `field` is the one whose time the stage has.
Json stage(const Record& record, std::string_view field, std::string_view state, std::string_view what) {
  return Json::object({{"owner", owner_of_class(class_of(record.name())).name},
                       {"state", state},
                       {"what", what},
                       {"record", record.name()},
                       {"at", member(record.field(field), "at")}});
}

Json plan_stage(Session& session, const Change& change) {
  if (change.where("plan_run").empty()) return pending("planner", "in no plan");
  const Record run = session.get("plan-runs", change.where("plan_run"));
  const Json step = step_of(session, run, change.where("step"));
  const Json::Array& waits_for = step.at("waits_for").as_array();
  return stage(run, "start", waits_for.empty() ? "done" : "open",
               fmt::format("step {}: {}", change.where("step"),
                           waits_for.empty() ? std::string(step.text("state")) : "waits for " + spelled(waits_for)));
}

Json directive_stage(const Record& directive) {
  if (directive.text("state") == "dropped") return stage(directive, "state", "failed", "dropped");
  if (is_approved(directive))
    return stage(directive, "approval", "done", "approved by " + directive.text("approval", "by"));
  return directive.has("approval") ? stage(directive, "content", "stale", "edited after its approval")
                                   : stage(directive, "content", "open", "waits for approval");
}

Json run_stage(const Workspace& workspace, const Change& change) {
  if (change.runs.empty()) return pending("run", "no agent has run");
  const Record& run = change.runs.back();
  const std::string state = state_of_run(workspace, run);
  if (run.text("start", "directive_digest") != content_digest(change.directive))
    return stage(run, "state", "stale", "ran on an earlier text");
  if (state != "finished" || run.value("result").is_null())
    return stage(run, "state", state == "died" ? "failed" : "open", state);
  const Json& result = run.value("result");
  if (result.at("exit_status") != Json(0))
    return stage(run, "state", "failed", "exit status " + compact(result.at("exit_status")));
  return stage(run, "state", "done",
               "made " + terminal::counted(std::ssize(result.at("commits").as_array()), "commit", "commits"));
}

Json review_stage(const Change& change, const std::string& commit, bool is_blocked) {
  if (const Record* review = change.review_of(commit)) {
    return stage(*review, "verdict", is_blocked ? "failed" : "done",
                 fmt::format("{} {}", short_commit(commit), is_blocked ? "may not land" : "passed its review"));
  }
  if (change.reviews.empty()) return pending("assurance", "not reviewed");
  const Record& last = change.reviews.back();
  if (last.text("subject", "commit") == commit) return stage(last, "subject", "open", "its checks have not finished");
  return stage(last, "subject", "stale", "the branch has moved since its review");
}

Json permit_stage(const Change& change, const std::string& commit) {
  const std::string state = change.permit_state();
  if (state.empty()) return pending("identity", "no permit");
  if (state == "granted" && !change.has_good_permit(commit))
    return stage(change.permit, "merge", "stale", "what its grantor saw has changed");
  return stage(change.permit, "merge", state == "granted" || state == "spent" ? "done" : "stale",
               "the permit is " + state);
}

Json merge_stage(const Change& change) {
  const Record& merge = change.merge;
  if (change.outcome() == "merged") {
    return stage(merge, "outcome", "done",
                 fmt::format("merged into {} as {}", change.where("target"),
                             short_commit(merge.text("outcome", "merge_commit"))));
  }
  if (change.outcome() == "failed") return stage(merge, "outcome", "failed", merge.text("outcome", "reason"));
  return change.is_committed() ? stage(merge, "proposal", "open", "the merge is unfinished")
                               : pending("ledger", "not merged");
}

/// What the commit adds to the target or, once merged, added.
void add_diff(Json& shown, const Git& git, const Change& change, const std::string& commit) {
  const std::string target = git.fetch(change.where("remote"), change.where("target"));
  const std::string merged = change.outcome() == "merged" ? change.merge.text("outcome", "merge_commit") : "";
  const std::string base = git.commit_of(merged.empty() ? target : merged + "^1");
  if (base.empty() || git.commit_of(commit).empty()) return;
  // The branch's own attributes must not decide what its reviewer sees, so nothing is converted or passed over.
  const std::string diff = as_utf8(git.run({"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--text",
                                            "--no-relative", base + "..." + commit, "--"}));
  shown.add("diff", utf8_prefix(diff, kDiffBytes));
  if (diff.size() > kDiffBytes) shown.add("diff_truncated", true);
}

Json overview(Session& session, const Change& change, const std::string& commit) {
  const bool is_undecided = change.directive.text("state") == "open" && !change.is_committed();
  const Record* review = change.review_of(commit);
  const auto obstacles =
      is_undecided && review != nullptr ? change.obstacles(session, commit) : std::vector<std::string>();
  const Record goal = session.get("goals", change.where("goal"));
  Json shown = Json::object(
      {{"id", change.directive.id()},
       {"instructions", change.directive.text("content", "instructions")},
       {"commit", commit},
       {"stages", Json::Array{stage(goal, "purpose", "done", goal.text("purpose")), plan_stage(session, change),
                              directive_stage(change.directive), run_stage(session.workspace(), change),
                              review_stage(change, commit, !obstacles.empty()), permit_stage(change, commit),
                              merge_stage(change)}},
       {"obstacles", to_json(obstacles)},
       {"checks", review == nullptr || review->value("verdict").is_null() ? Json::Array()
                                                                          : review->value("verdict").at("checks")},
       {"findings", review == nullptr ? Json::Array() : findings_of(session, *review)}});
  const auto ask = [&](std::string_view of, const Basis& basis) {
    shown.add("approval", Json::object({{"of", of}, {"basis", basis.text()}}));
  };
  if (is_undecided && !is_approved(change.directive)) {
    ask("instructions", basis_of_directive(session, change.directive));
  } else if (is_undecided && review != nullptr && obstacles.empty() && !change.has_good_permit(commit)) {
    ask("merge", change.basis(commit));
  }
  return shown;
}

}  // namespace

Outcome show_change(const Input& input) {
  const Workspace workspace = Workspace::open();
  const Git git(workspace.repository());
  const Change before = read_change(workspace, "vantage", input.text(kDirective.name));
  const std::string commit = before.is_committed() ? before.permit.text("merge", "commit")
                                                   : git.fetch(before.where("remote"), before.where("branch"));
  Json shown;
  {
    Session session(workspace, "vantage", {}, kPath);
    shown = overview(session, Change(session, session.get("directives", before.directive.id())), commit);
  }
  if (!commit.empty()) add_diff(shown, git, before, commit);
  Outcome outcome{shown, table(shown.at("stages").as_array(), {"owner", "state", "what"})};
  if (const Json* approval = shown.find("approval"))
    outcome.lines.push_back(fmt::format("basis: {}", approval->text("basis")));
  return outcome;
}

}  // namespace kslate::keystone
