#include <fmt/format.h>

#include "keystone/commands/commands.h"
#include "keystone/steps.h"
#include "terminal/input.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

const Argument kPlanRun{"PLAN_RUN", "The plan run's id"};
const Argument kStep{"STEP", "The step's name"};

Json graph_in(const Input& input) { return load_graph(read_source(terminal::input_path(input.text("FILE")))); }

std::string step_count(const Record& record) {
  return terminal::counted(std::ssize(record.value("graph").at("steps").as_array()), "step", "steps");
}

Outcome save_template(const Input& input) {
  const Json graph = graph_in(input);
  Session session(Workspace::open(), "planner", {"planner"});
  Record saved = session.find("plan-templates", input.text("ID"));
  if (saved.value("graph") != graph) saved = session.commit(Edit(saved).put("graph", graph));
  return reported(saved, step_count(saved));
}

Outcome create(const Input& input) {
  if (input.has("FILE") == input.has("--template")) throw terminal::UsageError("give a FILE or --template");
  Json graph = input.has("FILE") ? graph_in(input) : Json();
  Session session(Workspace::open(), "planner", {"planner"}, {"goal"});
  const Record goal = session.get("goals", input.text("--goal"));
  Citations cites{goal.cite("purpose")};
  if (input.has("--template")) {
    const Record source = session.get("plan-templates", input.text("--template"));
    graph = source.value("graph");
    cites.push_back(source.cite("graph"));
  }
  const Record place = session.find("plans", input.text("ID"));
  const Record plan = session.create(place, Edit(place).put("goal", goal.id()).put("graph", graph, cites));
  return reported(plan, step_count(plan));
}

Outcome start(const Input& input) {
  Session session(Workspace::open(), "planner", {"planner"});
  const Record plan = session.get("plans", input.text("--plan"));
  const Record place = session.find("plan-runs", input.text("ID"));
  const Json begun = Json::object({{"plan", plan.id()}, {"goal", plan.value("goal")}});
  return reported(session.create(place, Edit(place).put("start", begun, {plan.cite("graph")})), "started");
}

Outcome ready(const Input& input) {
  Session session(Workspace::open(), "planner", {}, {"planner"});
  const Json::Array steps = progress_of(session, session.get("plan-runs", input.text(kPlanRun.name)));
  Json::Array names;
  Json::Array held;
  std::vector<std::string> lines;
  for (const Json& step : steps) {
    if (step.text("state") == "held")
      held.push_back(Json::object({{"step", step.at("name")}, {"waits_for", step.at("waits_for")}}));
    if (step.text("state") != "ready") continue;
    names.push_back(step.at("name"));
    lines.emplace_back(step.text("name"));
  }
  if (lines.empty())
    lines.emplace_back(held.empty() ? "(none)" : "(none; `keystone vantage status` shows what is held)");
  return {Json::object({{"ready", names}, {"held", held}}), lines};
}

/// `event` is `checkpoint`, `signoff` or `done`.
Outcome record_event(const Input& input, const std::string& event) {
  const std::string note = event == "checkpoint" ? input.prose() : input.text("--note");
  Session session(Workspace::open(), "planner", {"planner"}, {"dispatch"});
  const Record run = session.get("plan-runs", input.text(kPlanRun.name));
  const std::string name = input.text(kStep.name);
  const Json step = step_of(session, run, name);
  const std::string what = event == "done" ? "the end of " + name : fmt::format("the {} of {}", event, name);
  if (event == "done") {
    require_released(step);
    for (const Record& directive : session.list("directives", Json::object({{"state", "open"}}))) {
      if (directive.text("assignment", "plan_run") != run.id() || directive.text("assignment", "step") != name)
        continue;
      throw std::runtime_error(
          fmt::format("the directive {} is this step's work; closing it finishes the step", directive.id()));
    }
  } else if (!step.at(event).as_bool()) {
    throw std::runtime_error(fmt::format("the step {} has no {}", name, event));
  } else if (step.text("state") == "waiting") {
    // A gate passed ahead of the steps before it would vouch for work not yet done.
    require_released(step);
  }
  const bool due = event == "done" ? step.text("state") != "done"
                                   : std::ranges::count(step.at("waits_for").as_array(), Json(event)) > 0;
  if (!due) return reported(run, what + " was already recorded");
  const Json entry = Json::object({{"step", name}, {"event", event}, {"by", user_name()}, {"note", note}});
  return reported(session.commit(Edit(run).append("events", entry).resting_on("events")), what + " is recorded");
}

Json describe_run(Session& session, const Record& run, bool whole) {
  return whole ? values_with(session, run, {"events", "landed"}).add("steps", progress_of(session, run)) : run.values();
}

}  // namespace

void add_planner(Commands& commands) {
  const Argument kNote{"--note", "A remark to keep with it", Argument::kOptional};
  const auto recording = [](const char* event) {
    return [event](const Input& input) { return record_event(input, event); };
  };
  commands.push_back({"planner",
                      "template",
                      "Save a graph of steps for later plans",
                      {kId, {"FILE", "The steps, as YAML"}},
                      save_template});
  commands.push_back({"planner",
                      "create",
                      "Make a goal's plan",
                      {kId,
                       {"FILE", "The steps, as YAML", Argument::kOptional},
                       {"--goal", kForGoal.help},
                       {"--template", "Take the steps from a template", Argument::kOptional}},
                      create});
  commands.push_back({"planner", "start", "Begin a run of a plan", {kId, {"--plan", "The plan's id"}}, start});
  commands.push_back({"planner", "ready", "List the steps that can be worked on", {kPlanRun}, ready});
  commands.push_back({"planner",
                      "checkpoint",
                      "Save the checkpoint that a step waits for",
                      {kPlanRun, kStep, kText, kTextFile},
                      recording("checkpoint")});
  commands.push_back(
      {"planner", "signoff", "Release a step that waits for a person", {kPlanRun, kStep, kNote}, recording("signoff")});
  commands.push_back(
      {"planner", "done", "Finish a step that has no directive", {kPlanRun, kStep, kNote}, recording("done")});
  add_list_and_show(commands, {{"plans", {"id", "goal"}},
                               {"plan-templates", {"id"}},
                               {"plan-runs", {"id", "start.plan", "start.goal"}, describe_run}});
}

}  // namespace kslate::keystone
