#include "keystone/reading.h"

namespace kslate::keystone {

Goal goal_named(Session& session, const std::string& id) { return Goal::of(session.get("goals", id)); }

Directive directive_named(Session& session, const std::string& name) {
  return Directive::of(session.get_named("directives", name));
}

std::vector<Directive> directives_in(Session& session, std::string_view state) {
  std::vector<Directive> directives;
  for (Record& record : session.list("directives", state.empty() ? Json() : Json::object({{"state", state}})))
    directives.push_back(Directive::of(std::move(record)));
  return directives;
}

PlanRun plan_run_of(Session& session, Record record) {
  const Record plan = session.get("plans", record.text("start", "plan"));
  const Json::Array events = session.entry_values(record, "events");
  return PlanRun::of(std::move(record), plan.decoded<Graph>("graph").value_or(Graph()), events);
}

Run run_of(const Workspace& workspace, Record record) {
  // Only the workspace that started a run can tell. A store of its own is never another's.
  std::error_code absent;
  const bool is_ours = workspace.gateway_of("run").empty() ||
                       (record.text("start", "host") == host_name() &&
                        std::filesystem::equivalent(record.text("start", "workspace"), workspace.folder(), absent));
  const bool is_gone = record.text("state") == "running" && is_ours && !workspace.is_occupied(record.name());
  return Run::of(std::move(record), is_gone);
}

std::vector<Run> runs_where(Session& session, std::string_view field, std::string_view value) {
  std::vector<Run> runs;
  for (Record& record : session.list("executions", Json::object().add(field, value)))
    runs.push_back(run_of(session.workspace(), std::move(record)));
  return runs;
}

Review review_of(Session& session, Record record) {
  const Json::Array findings = session.entry_values(record, "findings");
  const Json::Array resolutions = session.entry_values(record, "resolutions");
  Review review = Review::of(std::move(record), findings, resolutions);
  review.is_running = !review.verdict && session.workspace().is_occupied(review.record.name());
  return review;
}

ModelCall call_of(const Workspace& workspace, Record record) {
  // At a gateway, the caller may be on another machine.
  const bool is_gone =
      record.text("state") == "started" && workspace.gateway_of("hub").empty() && !workspace.is_occupied(record.name());
  return ModelCall::of(std::move(record), is_gone);
}

Spent spent_on(Session& session, const std::string& goal, const std::string& own_run) {
  Spent spent;
  for (Record& call : session.list("calls", Json::object({{"goal", goal}})))
    spent.add(call_of(session.workspace(), std::move(call)));
  for (const Run& run : runs_where(session, "state", "running")) {
    if (run.state == "running" && run.start.goal == goal && run.id != own_run && run.start.reserved_cost.is_number())
      spent.reserved += {.cost = run.start.reserved_cost.as_double()};
  }
  return spent;
}

}  // namespace kslate::keystone
