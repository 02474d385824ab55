#include "keystone/actions/running.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>

#include "base/text.h"
#include "base/work_tree.h"
#include "keystone/actions/metering.h"
#include "keystone/git/diff.h"
#include "keystone/git/heads.h"

namespace kslate::keystone {
namespace {

constexpr size_t kMostListed = 1000;
constexpr double kCostSteps = 1e6;

/// A run that this process has been given, or else one that has finished.
struct Begun {
  Run run;
  Directive directive;
  std::unique_ptr<File> mark;
  std::unique_ptr<File> folder_mark;
};

Texts at_most(Texts texts) {
  texts.resize(std::min(texts.size(), kMostListed));
  return texts;
}

Texts among(Texts texts, const Texts& others, bool wanted) {
  std::erase_if(texts, [&](const std::string& text) { return (std::ranges::count(others, text) > 0) != wanted; });
  return at_most(std::move(texts));
}

/// The local branch and the remote's, as this clone last saw it.
Texts tips_of(const Git& git, const std::string& remote, const std::string& branch) {
  return {git.commit_of("refs/heads/" + branch), git.commit_of(fmt::format("refs/remotes/{}/{}", remote, branch))};
}

Texts without_repeats(const Texts& commits) {
  Texts kept;
  for (const std::string& commit : commits) {
    if (!commit.empty() && std::ranges::count(kept, commit) == 0) kept.push_back(commit);
  }
  return kept;
}

/// Notes what is there before the run, and so is not its own. `earlier` are the directive's other runs.
void note_ground(const Git& git, const Assignment& where, const std::vector<Run>& earlier, RunStart& start) {
  start.branch_commits = tips_of(git, where.remote, where.branch);
  start.branch_commits.push_back(start.pushed);
  start.branch_commits = without_repeats(start.branch_commits);
  Texts known = tips_of(git, where.remote, where.target);
  known.insert(known.end(), start.branch_commits.begin(), start.branch_commits.end());
  if (!start.folder.empty()) known.push_back(Git(start.folder).commit_of("HEAD"));
  start.known_commits = without_repeats(known);
  if (start.folder.empty() || !start.agent.empty()) return;
  start.dirty = at_most(Git(start.folder).dirty_files());
  for (const Run& run : earlier) start.dirty = among(start.dirty, run.result.uncommitted, false);
}

/// The newest commit of the run's work: on its branch, here or pushed, or beyond that in its work tree.
std::string head_of_work(const Git& git, const RunStart& start, const std::string& local, const std::string& pushed,
                         const Texts& known) {
  const bool is_untouched = local.empty() || std::ranges::count(start.known_commits, local) > 0;
  const bool has_pushed = !pushed.empty() && std::ranges::count(start.known_commits, pushed) == 0;
  const bool is_ahead = !pushed.empty() && (local.empty() || git.is_ancestor(local, pushed));
  std::string head = is_ahead || (has_pushed && is_untouched && start.agent.empty()) ? pushed : local;
  const std::string here = start.folder.empty() ? "" : Git(start.folder).commit_of("HEAD");
  if (here == head || git.commits_of(here, known).empty()) return head;
  return head.empty() || git.is_ancestor(head, here) ? here : head;
}

void note_commits(const Git& git, const Assignment& where, const RunStart& start, const Heads& tips,
                  RunResult& result) {
  Texts known = start.known_commits;
  known.push_back(tips.target);
  result.head = head_of_work(git, start, git.commit_of("refs/heads/" + where.branch), tips.branch, known);
  result.commits = at_most(git.commits_of(result.head, known));
  Texts own = start.branch_commits;
  own.push_back(tips.target);
  Texts before = git.commits_of(result.head, own);
  for (const std::string& commit : start.known_commits) {
    const Texts more = among(at_most(git.commits_of(commit, own)), before, false);
    before.insert(before.end(), more.begin(), more.end());
  }
  result.inherited = among(at_most(before), result.commits, false);
}

Heads last_seen_tips(const Git& git, const Assignment& where) {
  return {tips_of(git, where.remote, where.branch)[1], tips_of(git, where.remote, where.target)[1]};
}

void note_work(const Git& git, const Assignment& where, const RunStart& start, RunResult& result) {
  Heads tips;
  try {
    tips = Heads::fetch(git, where);
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "keystone: only local commits are recorded, since {}\n", printable(error.what()));
    tips = last_seen_tips(git, where);
  }
  note_commits(git, where, start, tips, result);
  if (start.folder.empty() || start.dirty.size() == kMostListed) return;
  result.uncommitted = among(Git(start.folder).dirty_files(), start.dirty, false);
  if (start.dirty.empty() || result.commits.empty()) return;
  const std::string before = git.commit_of(result.commits.front() + '^');
  for (const ChangedFile& file :
       before.empty() ? std::vector<ChangedFile>() : changed_files(git, before, result.head)) {
    if (std::ranges::count(start.dirty, file.path) > 0) result.swept.push_back(file.path);
  }
}

Run record_death(Session& session, const Run& run) {
  const Workspace& workspace = session.workspace();
  stop_job(workspace, run.record.name());
  RunResult result{output_so_far(workspace, run.record.name())};
  const Assignment where = directive_named(session, run.directive).where;
  // Others may have used its work tree since.
  RunStart start = run.start;
  start.folder.clear();
  note_commits(workspace.git(), where, start, last_seen_tips(workspace.git(), where), result);
  Record record =
      session.commit(Edit(run.record).put("result", to_json(result), {run.record.cite("start")}).put("state", "died"));
  forget_output(workspace, run.record.name());
  return Run::of(std::move(record), true);
}

void require_runnable(Session& session, const Directive& directive, const std::vector<Run>& runs) {
  directive.require_open();
  if (!directive.is_approved) {
    throw std::runtime_error(fmt::format("the directive {} is not approved{}; see `keystone vantage status`",
                                         directive.id,
                                         directive.record.has("approval") ? ": it was edited after its approval" : ""));
  }
  if (directive.content.instructions.empty()) throw std::runtime_error("the directive's instructions were redacted");
  if (const Assignment& where = directive.where; !where.plan_run.empty())
    plan_run_of(session, session.get("plan-runs", where.plan_run)).step(where.step).require_released();
  if (const auto going = std::ranges::find(runs, "running", &Run::state); going != runs.end())
    throw std::runtime_error(fmt::format("the run {} is still going", in_quotes(going->id)));
}

/// What a dead run left must be known as its own before another builds on it. Throws if the branch is in use.
void settle_other_runs(Session& session, const Directive& directive, const std::string& own) {
  for (const Run& run : runs_where(session, "state", "running")) {
    if (run.id == own) continue;
    if (run.state == "died") record_death(session, run);
    const Assignment where = directive_named(session, run.directive).where;
    if (run.state == "running" && where.remote == directive.where.remote && where.branch == directive.where.branch)
      throw std::runtime_error(fmt::format("the run {} is still going, on the same branch", in_quotes(run.id)));
  }
}

/// What the run may cost; null if nothing limits that. Throws if the budget is used up.
Json reserve(Session& session, const std::string& goal, const RunOrder& order) {
  const Record record = session.find("budgets", goal);
  if (!record.exists()) return {};
  const Budget budget = Budget::of(record);
  const Spent spent = spent_on(session, goal);
  budget.require_room(spent);
  if (!budget.cost || !order.tree) return {};
  if (!budget.tokens && !budget.calls && reports_only_tokens(order.tree->start.agent))
    throw std::runtime_error(
        fmt::format("the budget of {} limits only cost, which this agent does not report; give it --tokens too", goal));
  const double left = *budget.cost - spent.used.cost;
  const double share = std::min(left - spent.reserved.cost, left / static_cast<double>(order.tree->budget_shares));
  return std::ceil(share * kCostSteps) / kCostSteps;
}

/// The top of the work tree in which the agent runs; empty if that is none of this repository's.
std::string folder_for(const Workspace& workspace, const RunOrder& order) {
  if (order.tree) return order.tree->folder;
  const std::optional<WorkTree> here = work_tree_of(".");
  return here && is_utf8(here->top.native()) &&
                 std::filesystem::equivalent(here->shared, workspace.git().shared_folder())
             ? here->top
             : "";
}

Begun begin(const Workspace& workspace, const RunOrder& order) {
  RunStart start = order.tree ? order.tree->start : RunStart();
  start.folder = folder_for(workspace, order);
  start.command = Secrets(order.command).masked(order.command);
  Session session(workspace, "run", {"run"}, {"budget", "dispatch", "hub", "planner"});
  Begun begun{run_of(workspace, session.find("executions", order.id)), directive_named(session, order.directive)};
  const Run& run = begun.run;
  const Directive& directive = begun.directive;
  if (run.record.exists() && (run.directive != directive.id || run.start.command != start.command ||
                              run.start.directive_digest != directive.digest))
    throw std::runtime_error(
        fmt::format("the run {} was of another command or text; choose another id", in_quotes(run.id)));
  if (run.state == "finished") return begun;
  const std::vector<Run> runs = runs_where(session, "directive", directive.id);
  require_runnable(session, directive, runs);
  settle_other_runs(session, directive, run.id);
  start.reserved_cost = reserve(session, directive.where.goal, order);
  if (!start.folder.empty()) begun.folder_mark = workspace.try_occupy("the work tree " + start.folder);
  if (!start.folder.empty() && !begun.folder_mark)
    throw std::runtime_error("another run is using this work tree; give each its own, as `keystone work` does");
  if (run.record.text("state") == "running") begun.run = record_death(session, run);
  begun.mark = workspace.occupy(run.record.name());

  if (run.record.exists()) {
    // A second attempt keeps the first one's starting point, so that what that committed counts too.
    std::tie(start.known_commits, start.branch_commits, start.dirty) =
        std::tie(run.start.known_commits, run.start.branch_commits, run.start.dirty);
  } else {
    note_ground(workspace.git(), directive.where, runs, start);
  }
  start.goal = directive.where.goal;
  start.directive_digest = directive.digest;
  start.attempt = run.record.count("start") + 1;
  start.user = user_name();
  start.host = host_name();
  start.pid = getpid();
  start.workspace = as_utf8(workspace.folder().string());
  Json written = to_json(start);
  if (start.reserved_cost.is_null()) written.erase("reserved_cost");
  Edit edit(run.record);
  if (!run.record.exists()) edit.put("directive", directive.id);
  begun.run = Run::of(
      session.commit(edit.put("start", written, {directive.record.cite("approval")}).put("state", "running")), false);
  return begun;
}

Job job_for(const Begun& begun, const RunOrder& order) {
  const Assignment& where = begun.directive.where;
  const Json& cost = begun.run.start.reserved_cost;
  Job job{.record = begun.run.record.name(),
          .command = order.command,
          .environment = {{"KEYSTONE_RUN", begun.run.id},
                          {"KEYSTONE_DIRECTIVE", begun.directive.id},
                          {"KEYSTONE_CONTEXT", begun.directive.content.context},
                          {"KEYSTONE_GOAL", where.goal},
                          {"KEYSTONE_REMOTE", where.remote},
                          {"KEYSTONE_BRANCH", where.branch},
                          {"KEYSTONE_TARGET", where.target},
                          {"KEYSTONE_MAX_COST", cost.is_null() ? "" : compact(cost)}},
          .input = begun.directive.content.text() + '\n',
          .limit_seconds = order.limit_seconds};
  if (!order.tree) return job;
  job.folder = order.tree->folder;
  job.environment.insert(order.tree->environment.begin(), order.tree->environment.end());
  job.environment["PWD"] = job.folder;
  return job;
}

/// Whatever fails here is the run's result.
RunResult execute(const Workspace& workspace, const Begun& begun, const RunOrder& order) {
  RunResult result;
  const auto attempt = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (const std::exception& error) {
      if (result.failure.empty()) result.failure = Secrets().masked(as_utf8(error.what()));
    }
  };
  UsageReader usage;
  attempt([&] {
    Job job = job_for(begun, order);
    job.echo = [&](std::string_view bytes) {
      usage.take(bytes);
      if (order.echo) order.echo(bytes);
    };
    if (order.tree) job.input += order.tree->before();
    result = {run_job(workspace, job)};
  });
  attempt([&] { log_reports(workspace, begun.run, usage.finish()); });
  if (result.failure.empty()) result.failure = usage.failure();
  if (order.tree && result.succeeded()) attempt(order.tree->after);
  attempt([&] { note_work(workspace.git(), begun.directive.where, begun.run.start, result); });
  return result;
}

}  // namespace

Ran run_agent(const Workspace& workspace, const RunOrder& order) {
  const Begun begun = begin(workspace, order);
  if (!begun.mark) return {begun.run};
  const RunResult result = execute(workspace, begun, order);
  const Record& started = begun.run.record;
  Record finished =
      Session(workspace, "run", {"run"})
          .commit(Edit(started).put("result", to_json(result), {started.cite("start")}).put("state", "finished"));
  forget_output(workspace, started.name());
  return {Run::of(std::move(finished), true), true};
}

std::vector<Run> reap(const Workspace& workspace, const std::string& directive) {
  Session session(workspace, "run", {"run"}, {"dispatch"});
  std::vector<Run> died;
  for (const Run& run : runs_where(session, "state", "running")) {
    if (run.state == "died" && (directive.empty() || run.directive == directive))
      died.push_back(record_death(session, run));
  }
  return died;
}

}  // namespace kslate::keystone
