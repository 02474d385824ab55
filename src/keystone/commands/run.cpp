#include <fmt/format.h>

#include "base/text.h"
#include "keystone/change.h"
#include "keystone/commands/commands.h"
#include "keystone/git.h"
#include "keystone/steps.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

/// Escaped as JSON, even this much binary output fits a write.
constexpr size_t kOutputBytes = 128 << 10;
constexpr size_t kMostCommits = 1000;

/// A run that this process has been given, or else one that has finished.
struct Begun {
  Record run;
  Record directive;
  std::unique_ptr<File> mark;
};

void require_runnable(Session& session, const Record& directive) {
  require_open(directive);
  if (!is_approved(directive)) {
    throw std::runtime_error(fmt::format("the directive {} is not approved{}; see `keystone vantage status`",
                                         directive.id(),
                                         directive.has("approval") ? ": it was edited after its approval" : ""));
  }
  const std::string plan_run = directive.text("assignment", "plan_run");
  if (!plan_run.empty())
    require_released(step_of(session, session.get("plan-runs", plan_run), directive.text("assignment", "step")));
}

/// The commits that were there before the run, and so are not its own.
Json::Array known_commits(const Git& git, const Record& directive) {
  const std::string remote = directive.text("assignment", "remote");
  Json::Array known;
  for (const char* which : {"branch", "target"}) {
    const std::string name = directive.text("assignment", which);
    for (const std::string& ref : {"refs/heads/" + name, fmt::format("refs/remotes/{}/{}", remote, name)}) {
      const Json commit = git.commit_of(ref);
      if (!commit.as_string().empty() && std::ranges::count(known, commit) == 0) known.push_back(commit);
    }
  }
  return known;
}

Begun begin(const Workspace& workspace, const Input& input) {
  Session session(workspace, "run", {"run"}, {"dispatch", "planner"});
  const Record directive = directive_named(session, input.text("--directive"));
  const Record run = session.find("executions", input.text("ID"));
  const Json command = to_json(input.all("COMMAND"));
  if (run.exists() && (run.text("directive") != directive.id() || member(run.value("start"), "command") != command ||
                       run.text("start", "directive_digest") != content_digest(directive))) {
    throw std::runtime_error(
        fmt::format("the run {} was of another command or text; choose another id", in_quotes(run.id())));
  }
  if (run.text("state") == "finished") return {run, directive};
  if (state_of_run(workspace, run) == "running")
    throw std::runtime_error(fmt::format("the run {} is still going", in_quotes(run.id())));
  require_runnable(session, directive);
  std::unique_ptr<File> mark = workspace.occupy(run.name());

  // A second attempt keeps the first one's starting point, so that what that committed counts too.
  const Json before =
      run.exists() ? run.value("start").at("known_commits") : known_commits(Git(workspace.repository()), directive);
  const Json start = Json::object({{"goal", directive.text("assignment", "goal")},
                                   {"directive_digest", content_digest(directive)},
                                   {"command", command},
                                   {"known_commits", before},
                                   {"attempt", run.count("start") + 1},
                                   {"user", user_name()},
                                   {"host", host_name()},
                                   {"workspace", as_utf8(workspace.folder().string())}});
  Edit edit(run);
  if (!run.exists()) edit.put("directive", directive.id());
  if (run.text("state") == "running") edit.put("state", "died");
  edit.put("start", start, {directive.cite("approval")}).put("state", "running");
  return {session.commit(edit), directive, std::move(mark)};
}

/// The local branch, unless the agent has pushed further from a clone of its own. Empty if there is no such branch.
std::string head_of_work(const Git& git, const std::string& remote, const std::string& branch) {
  std::string local = git.commit_of("refs/heads/" + branch);
  try {
    std::string pushed = git.fetch(remote, branch);
    if (!pushed.empty() && (local.empty() || git.is_ancestor(local, pushed))) return pushed;
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "keystone: only local commits are recorded, since {}\n", printable(error.what()));
  }
  return local;
}

Json execute(const Workspace& workspace, const Begun& begun, const Input& input) {
  const auto where = [&](const char* name) { return begun.directive.text("assignment", name); };
  Json result =
      kept_output(run_program({.words = input.all("COMMAND"),
                               .environment = {{"KEYSTONE_DIR", workspace.folder()},
                                               {"KEYSTONE_RUN", begun.run.id()},
                                               {"KEYSTONE_DIRECTIVE", begun.directive.id()},
                                               {"KEYSTONE_CONTEXT", begun.directive.text("content", "context")},
                                               {"KEYSTONE_GOAL", where("goal")},
                                               {"KEYSTONE_REMOTE", where("remote")},
                                               {"KEYSTONE_BRANCH", where("branch")},
                                               {"KEYSTONE_TARGET", where("target")}},
                               .input = begun.directive.text("content", "instructions") + '\n',
                               .joins_streams = true,
                               .kept_bytes = kOutputBytes,
                               .echo = echo_output}));
  const Git git(workspace.repository());
  const std::string head = head_of_work(git, where("remote"), where("branch"));
  std::vector<std::string> query{"rev-list", "--reverse", "--ignore-missing",
                                 fmt::format("--max-count={}", kMostCommits), head};
  for (const Json& known : begun.run.value("start").at("known_commits").as_array())
    query.push_back("^" + known.as_string());
  query.push_back(fmt::format("^refs/remotes/{}/{}", where("remote"), where("target")));
  return result.add("head", head).add("commits", head.empty() ? Json::Array() : to_json(git.lines(query)));
}

Outcome start(const Input& input) {
  if (!input.has("COMMAND")) throw terminal::UsageError("give the agent's command after --");
  const Workspace workspace = Workspace::open();
  Begun begun = begin(workspace, input);
  if (begun.mark) {
    const Json result = execute(workspace, begun, input);
    begun.run = Session(workspace, "run", {"run"})
                    .commit(Edit(begun.run).put("result", result, {begun.run.cite("start")}).put("state", "finished"));
  }
  const Json& result = begun.run.value("result");
  Outcome outcome = reported(
      begun.run, fmt::format("{}finished with exit status {} and {}", begun.mark ? "" : "had already ",
                             result.at("exit_status").as_int64(),
                             terminal::counted(std::ssize(result.at("commits").as_array()), "commit", "commits")));
  outcome.ok = result.at("exit_status") == Json(0);
  return outcome;
}

Outcome reap(const Input& /*input*/) {
  Session session(Workspace::open(), "run", {"run"});
  Json::Array died;
  for (const Record& run : session.list("executions", Json::object({{"state", "running"}}))) {
    if (state_of_run(session.workspace(), run) == "died")
      died.push_back(session.commit(Edit(run).put("state", "died")).values());
  }
  return {Json::object({{"died", died}}), table(died, {"id", "state", "directive"})};
}

Json describe(Session& session, const Record& run, bool whole) {
  Json shown = whole ? values_with(session, run, {"landed"}) : run.values();
  if (!whole && run.value("result").is_object()) {
    Json result = run.value("result");
    result.erase("output");
    shown.set("result", std::move(result));
  }
  return shown.set("state", state_of_run(session.workspace(), run));
}

}  // namespace

void add_run(Commands& commands) {
  commands.push_back({"run",
                      "start",
                      "Run `-- COMMAND...` with an approved directive on its standard input",
                      {kId, {"--directive", kDirective.help}},
                      start});
  commands.push_back({"run", "reap", "Record the runs whose process has died", {}, reap});
  add_list_and_show(commands, {{"executions", {"id", "state", "directive", "result.exit_status"}, describe}});
}

}  // namespace kslate::keystone
