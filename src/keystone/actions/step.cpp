#include "keystone/actions/step.h"

#include <fmt/format.h>

#include "base/text.h"
#include "keystone/actions/reviewing.h"
#include "keystone/actions/running.h"
#include "keystone/git/agent_tree.h"
#include "keystone/git/heads.h"
#include "keystone/running/hosts.h"

namespace kslate::keystone {
namespace {

using Report = std::function<void(const std::string&)>;

constexpr size_t kShownOutputBytes = 12'000;

std::string next_id(const Workspace& workspace, std::string_view class_name, const std::string& stem, size_t count) {
  Session session(workspace, "vantage", {}, {owner_of_class(class_name).name});
  return unused_id(session, class_name, stem, count + 1);
}

/// What an agent that takes up earlier work must know besides the instructions.
std::string feedback_for(const Look& look, const Texts& conflicts) {
  const Change& change = look.change;
  if (change.runs.empty()) return "";
  std::string text = "\nThe work so far is in the current folder. Go on from there.\n";
  if (const RunResult& last = change.runs.back().result; !last.failure.empty())
    text += "\nThe last attempt failed: " + last.failure + '\n';
  if (!conflicts.empty()) {
    text += fmt::format("\nMerging {} into it has left conflicts. Resolve them, and remove any marks, in: {}\n",
                        change.directive.where.target, as_utf8(fmt::to_string(fmt::join(conflicts, ", "))));
  }
  for (const Finding& finding : change.findings()) {
    if (finding.resolution.empty()) text += "\nA review found this:\n" + finding.text + '\n';
  }
  for (const Standing& standing : standings(change.reviews, look.facts.candidate(), look.facts.required)) {
    const Check& check = *standing.check;
    if (check.succeeded()) continue;
    text += fmt::format(
        "\nThe check `{}` failed ({}). Its output ends:\n{}\n", check.command, check.ending(),
        as_utf8(check.output.substr(check.output.size() - std::min(check.output.size(), kShownOutputBytes))));
  }
  return text;
}

void run_in_tree(const Workspace& workspace, const Settings& settings, const Look& look, Move move,
                 int64_t budget_shares, const Report& report) {
  const Directive& directive = look.change.directive;
  const Assignment& where = directive.where;
  reap(workspace, directive.id);
  const Heads heads = Heads::fetch(workspace.git(), where);
  const std::string& base = heads.target;
  if (base.empty()) throw std::runtime_error(fmt::format("{} has no branch {}", where.remote, where.target));
  const AgentTree tree(workspace, directive);
  tree.make(heads.branch.empty() ? base : heads.branch);
  std::string cause;
  if (move != Move::kRun) cause = move == Move::kRunForChecks ? kForChecks : kForConflict;
  const std::string id = next_id(workspace, "executions", directive.id + "-run", look.change.runs.size());
  std::string start;
  const auto before = [&] {
    report(cause.empty() ? fmt::format("the agent is running, as {}", id)
                         : fmt::format("the agent is running again, as {}, since {}", id, look.state.text()));
    tree.bring_up_to_date(heads.branch, base);
    start = tree.tip();
    return feedback_for(look, tree.conflicts(base));
  };
  run_agent(workspace, {.id = id,
                        .directive = directive.id,
                        .command = {"sh", "-c", "--", shell_command_for(settings.agent)},
                        .limit_seconds = settings.timeout_seconds,
                        .tree = OwnTree{.folder = tree.folder(),
                                        .environment = tree.environment(),
                                        .start = {.agent = masked_commands({settings.agent}).front(),
                                                  .cause = cause,
                                                  .base = base,
                                                  .pushed = heads.branch},
                                        .budget_shares = budget_shares,
                                        .before = before,
                                        .after = [&] { tree.commit_work(base, start); }}});
}

void push(const Workspace& workspace, const Look& look) {
  const Assignment& where = look.change.directive.where;
  const Run& run = *look.change.present_run();
  const Git git = workspace.git();
  const std::string& there = look.facts.head;
  // The agent may rewrite what it was given, but not what somebody has pushed since.
  if (run.result.head.empty() ||
      (!there.empty() && there != run.start.pushed && !git.is_ancestor(there, run.result.head)))
    throw std::runtime_error(fmt::format("{}; `keystone rework` has the agent join the two", look.state.text()));
  const Finished pushed = git.push(where.remote, run.result.head, "refs/heads/" + where.branch, there);
  if (pushed.status != 0) throw std::runtime_error("git push failed: " + complaint_of(pushed));
}

void check(const Workspace& workspace, const Look& look, const Report& report) {
  const Change& change = look.change;
  const Facts& facts = look.facts;
  Texts others = due_checks(standings(change.reviews, facts.candidate(), facts.required), facts.required);
  others.erase(others.begin(), others.begin() + std::ssize(facts.required));
  report("the checks are running, on " + short_commit(facts.head));
  review_work(workspace, next_id(workspace, "reviews", change.directive.id + "-check", change.reviews.size()),
              change.present_run()->id, others, {});
}

}  // namespace

void make_move(const Workspace& workspace, const Settings& settings, const Look& look, Move move, int64_t budget_shares,
               const Report& report) {
  if (move == Move::kPush) return push(workspace, look);
  if (move == Move::kCheck) return check(workspace, look, report);
  run_in_tree(workspace, settings, look, move, budget_shares, report);
}

}  // namespace kslate::keystone
