// `keystone add` and `keystone plan`, which write the same records as the owners' own commands.

#include <fmt/format.h>

#include "base/text.h"
#include "keystone/actions/directing.h"
#include "keystone/commands/commands.h"
#include "keystone/settings.h"
#include "terminal/input.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

constexpr std::string_view kBranchOpening = "keystone/";
constexpr size_t kIdBytes = 100;

Directive directive_at(const Workspace& workspace, const std::string& id) {
  return Directive::of(Session(workspace, "dispatch", {}, {"dispatch"}).find("directives", id));
}

/// Throws unless each id is free, with its branch.
void require_free(const Workspace& workspace, const Settings& settings, const Texts& ids) {
  const Git git = workspace.git();
  Texts refs;
  for (const std::string& id : ids) {
    if (!is_name(id) || id.size() > kIdBytes)
      throw terminal::UsageError(
          fmt::format("{} cannot be an id, which has up to {} letters, digits, -, _ and .", in_quotes(id), kIdBytes));
    if (directive_at(workspace, id).record.exists())
      throw std::runtime_error(fmt::format("there is a change {} already; choose another id", id));
    git.check_branch_name(std::string(kBranchOpening) + id);
    refs.push_back(fmt::format("refs/heads/{}{}", kBranchOpening, id));
  }
  const Texts heads = refs.empty() ? Texts() : git.fetch_refs(settings.remote, refs);
  for (size_t index = 0; index < refs.size(); ++index) {
    if (!heads[index].empty() || !git.commit_of(refs[index]).empty())
      throw std::runtime_error(
          fmt::format("there is a branch {}{} already; delete it, or choose another id", kBranchOpening, ids[index]));
  }
}

Settings settings_with_target(const Workspace& workspace) {
  Settings settings = completed(workspace, settings_of(workspace));
  if (settings.since.empty())
    throw std::runtime_error(fmt::format("{} has no default branch; push one first", settings.remote));
  return settings;
}

/// The person who writes the instructions approves them by that.
Directive direct(const Workspace& workspace, const Settings& settings, const std::string& id, const std::string& text,
                 Assignment where) {
  where.remote = settings.remote;
  where.target = settings.target;
  where.branch = std::string(kBranchOpening) + id;
  return approve_as_written(workspace, create_directive(workspace, id, {text}, std::move(where)));
}

Outcome add(const Input& input) {
  const std::string id = input.text("ID");
  const std::string text = text_in(input);
  const Workspace workspace = Workspace::open();
  const Settings settings = settings_with_target(workspace);
  const Directive earlier = directive_at(workspace, id);
  if (!earlier.is_open() || earlier.content.text() != text) require_free(workspace, settings, {id});
  const bool has_goal = input.has("--goal") || Session(workspace, "goal", {}, {"goal"}).find("goals", id).exists();
  if (!has_goal) create_goal(workspace, id, text.substr(0, text.find('\n', text.find_first_not_of(" \t\r\n"))));
  const Directive directive = direct(workspace, settings, id, text, {.goal = input.text("--goal", id)});
  return {directive.record.values(), {fmt::format("{}: added. Next: keystone work", id)}};
}

Outcome plan(const Input& input) {
  const std::filesystem::path file = terminal::input_path(input.text("FILE"));
  Graph graph = load_graph(read_source(file));
  const Secrets secrets = secrets_of_caller();
  graph.purpose = secrets.masked(graph.purpose);
  for (Step& step : graph.steps) step.description = secrets.masked(step.description);
  const std::string id = input.text("--id", file.stem().string());
  const std::string goal = input.text("--goal", id);
  const Workspace workspace = Workspace::open();
  const Settings settings = settings_with_target(workspace);
  Texts added;
  for (const Step& step : graph.steps) {
    if (is_blank(step.description))
      throw std::runtime_error(fmt::format("{}: the step {} needs a description, which is what its agent is told",
                                           file.string(), step.name));
    if (directive_at(workspace, step.name).where.plan_run != id) added.push_back(step.name);
  }
  require_free(workspace, settings, added);
  if (const Record earlier = Session(workspace, "planner", {}, {"planner"}).find("plans", id);
      earlier.exists() && earlier.value("graph") != to_json(graph))
    throw std::runtime_error(fmt::format("there is another plan {} already; name this one with --id", id));
  if (!input.has("--goal") && !Session(workspace, "goal", {}, {"goal"}).find("goals", id).exists())
    create_goal(workspace, id, graph.purpose.empty() ? "Carry out the plan " + id + '.' : graph.purpose);
  {
    Session session(workspace, "planner", {"planner"}, {"goal"});
    create_plan(session, id, goal, to_json(graph));
    start_plan(session, id, id);
  }
  Texts changes;
  for (const Step& step : graph.steps) {
    changes.push_back(step.name);
    if (!directive_at(workspace, step.name).record.has("approval"))
      direct(workspace, settings, step.name, step.description, {.goal = goal, .plan_run = id, .step = step.name});
  }
  return {Json::object({{"plan", id}, {"goal", goal}, {"changes", to_json(changes)}}),
          {fmt::format("{}: added {}. Next: keystone work --watch", id,
                       terminal::counted(std::ssize(changes), "change", "changes"))}};
}

}  // namespace

void add_adding(Commands& commands) {
  const Argument goal{"--goal", "A goal that exists (default: one of its own)", Argument::kOptional};
  commands.push_back({"",
                      "add",
                      "Add a change for an agent to make",
                      {{"ID", "A name for it"}, kText, kTextFile, goal},
                      add,
                      kPerson});
  commands.push_back(
      {"",
       "plan",
       "Add a change for each step of a plan",
       {{"FILE", "The steps, as YAML"}, {"--id", "The plan's name (default: the file's)", Argument::kOptional}, goal},
       plan,
       kPerson});
}

}  // namespace kslate::keystone
