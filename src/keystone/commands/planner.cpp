#include <fmt/format.h>

#include "keystone/actions/directing.h"
#include "keystone/commands/commands.h"
#include "terminal/input.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

const Argument kPlanRun{"PLAN_RUN", "The plan run's id"};
const Argument kStep{"STEP", "The step's name"};

Json graph_in(const Input& input) { return to_json(load_graph(read_source(terminal::input_path(input.text("FILE"))))); }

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
  Citations cites;
  if (input.has("--template")) {
    const Record source = session.get("plan-templates", input.text("--template"));
    graph = source.value("graph");
    cites.push_back(source.cite("graph"));
  }
  const Record plan = create_plan(session, input.text("ID"), input.text("--goal"), graph, cites);
  return reported(plan, step_count(plan));
}

Outcome start(const Input& input) {
  Session session(Workspace::open(), "planner", {"planner"});
  return reported(start_plan(session, input.text("ID"), input.text("--plan")), "started");
}

Outcome ready(const Input& input) {
  Session session(Workspace::open(), "planner", {}, {"planner"});
  std::vector<std::string> names;
  Json::Array held;
  for (const Step& step : plan_run_of(session, session.get("plan-runs", input.text(kPlanRun.name))).steps) {
    if (step.state == "held")
      held.push_back(Json::object({{"step", step.name}, {"waits_for", to_json(step.waits_for)}}));
    if (step.state == "ready") names.push_back(step.name);
  }
  Outcome outcome{Json::object({{"ready", to_json(names)}, {"held", held}}), names};
  if (names.empty())
    outcome.lines.emplace_back(held.empty() ? "(none)" : "(none; `keystone vantage status` shows what is held)");
  return outcome;
}

/// `event` is `checkpoint`, `signoff` or `done`.
Outcome record_event(const Input& input, const std::string& event) {
  const std::string note = event == "checkpoint" ? text_in(input) : input.text("--note");
  const Workspace workspace = Workspace::open();
  const std::string person = event == "signoff" ? workspace.git().identity() : user_name();
  Session session(workspace, "planner", {"planner"}, {"dispatch"});
  const PlanRun run = plan_run_of(session, session.get("plan-runs", input.text(kPlanRun.name)));
  const Step& step = run.step(input.text(kStep.name));
  const std::string what = event == "done" ? "the end of " + step.name : fmt::format("the {} of {}", event, step.name);
  if (event == "done") {
    step.require_released();
    for (const Directive& directive : directives_in(session, "open")) {
      if (directive.where.plan_run == run.id && directive.where.step == step.name)
        throw std::runtime_error(
            fmt::format("the directive {} is this step's work; closing it finishes the step", directive.id));
    }
  } else if (!(event == "signoff" ? step.has_signoff : step.has_checkpoint)) {
    throw std::runtime_error(fmt::format("the step {} has no {}", step.name, event));
  } else if (step.state == "waiting") {
    // A gate passed ahead of the steps before it would vouch for work not yet done.
    throw std::runtime_error(
        fmt::format("{} must wait until the steps that it needs are done: {}", what, fmt::join(step.needs, ", ")));
  }
  const bool due =
      event == "done" ? step.state != "done" : std::ranges::count(step.waits_for.value_or(Texts()), event) > 0;
  if (!due) return reported(run.record, what + " was already recorded");
  const Json entry = Json::object({{"step", step.name}, {"event", event}, {"by", person}, {"note", note}});
  return reported(session.commit(Edit(run.record).append("events", entry).resting_on("events")), what + " is recorded");
}

Json describe_run(Session& session, const Record& run, bool whole) {
  return whole ? values_with(session, run, {"events", "landed"}).add("steps", to_json(plan_run_of(session, run).steps))
               : run.values();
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
                      save_template,
                      kPerson});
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
  commands.push_back({"planner",
                      "signoff",
                      "Release a step that waits for a person",
                      {kPlanRun, kStep, kNote},
                      recording("signoff"),
                      kPerson});
  commands.push_back(
      {"planner", "done", "Finish a step that has no directive", {kPlanRun, kStep, kNote}, recording("done"), kPerson});
  add_list_and_show(commands, {{"plans", {"id", "goal"}},
                               {"plan-templates", {"id"}},
                               {"plan-runs", {"id", "start.plan", "start.goal"}, describe_run}});
}

}  // namespace kslate::keystone
