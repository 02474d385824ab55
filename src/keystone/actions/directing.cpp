#include "keystone/actions/directing.h"

#include <fmt/format.h>

#include "keystone/settings.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

/// Puts the pack's digest in the place of its name.
Citations cite_context(Session& session, Content& content) {
  if (content.context.empty()) return {};
  const Record pack = session.get_named("packs", content.context);
  content.context = content_digest(pack);
  return {pack.cite("content")};
}

void fill_in(const Workspace& workspace, const std::string& id, Assignment& where) {
  const Directive earlier = Directive::of(Session(workspace, "dispatch", {}, {"dispatch"}).find("directives", id));
  const Git git = workspace.git();
  Settings settings = settings_of(workspace);
  if (where.remote.empty()) where.remote = earlier.record.exists() ? earlier.where.remote : settings.remote;
  if (where.remote.empty()) where.remote = usual_remote(git);
  git.check_remote(where.remote);
  if (where.target.empty()) where.target = earlier.where.target;
  if (where.target.empty() && where.remote == settings.remote) where.target = settings.target;
  if (where.target.empty()) where.target = default_branch_of(git, where.remote);
  if (where.target.empty())
    throw std::runtime_error(fmt::format("{} has no default branch; push one, or name it with --target", where.remote));
  for (const std::string& name : {where.branch, where.target}) git.check_branch_name(name);
  if (where.branch == where.target) throw terminal::UsageError("--branch must differ from --target");
}

void require_free_branch(Session& session, const Assignment& where) {
  for (const Directive& other : directives_in(session, "open")) {
    if (other.where.remote == where.remote && other.where.branch == where.branch)
      throw std::runtime_error(
          fmt::format("the directive {} has the branch {}; choose another", other.id, where.branch));
  }
}

void require_unmerged(Session& session, const Directive& directive) {
  directive.require_open();
  if (read_change(session, directive).is_committed())
    throw std::runtime_error(fmt::format("its permit to merge is spent; finish with `keystone land {}`", directive.id));
}

}  // namespace

Goal create_goal(const Workspace& workspace, const std::string& id, const std::string& purpose) {
  Session session(workspace, "goal", {"goal"});
  const Record place = session.find("goals", id);
  return Goal::of(session.create(place, Edit(place).put("purpose", purpose).put("state", "open")));
}

Record create_plan(Session& session, const std::string& id, const std::string& goal, const Json& graph,
                   Citations cites) {
  cites.insert(cites.begin(), session.get("goals", goal).cite("purpose"));
  const Record place = session.find("plans", id);
  return session.create(place, Edit(place).put("goal", goal).put("graph", graph, cites));
}

Record start_plan(Session& session, const std::string& id, const std::string& plan) {
  const Record source = session.get("plans", plan);
  const Record place = session.find("plan-runs", id);
  const Json begun = Json::object({{"plan", plan}, {"goal", source.value("goal")}});
  return session.create(place, Edit(place).put("start", begun, {source.cite("graph")}));
}

Directive create_directive(const Workspace& workspace, const std::string& id, Content content, Assignment where) {
  fill_in(workspace, id, where);
  Session session(workspace, "dispatch", {"dispatch"}, {"ctx", "goal", "planner"});
  const Citations context = cite_context(session, content);
  const Goal goal = goal_named(session, where.goal);
  Citations purpose{goal.record.cite("purpose")};
  if (!where.plan_run.empty()) {
    const PlanRun run = plan_run_of(session, session.get("plan-runs", where.plan_run));
    if (run.goal != goal.id) throw std::runtime_error(fmt::format("the plan run {} serves another goal", run.id));
    run.step(where.step);
    purpose.push_back(run.record.cite("start"));
  }
  const Record place = session.find("directives", id);
  if (!place.exists() && !goal.is_open())
    throw std::runtime_error(fmt::format("the goal {} is {}", goal.id, goal.state));
  if (!place.exists()) require_free_branch(session, where);
  return Directive::of(session.create(place, Edit(place)
                                                 .put("content", to_json(content), context)
                                                 .put("assignment", to_json(where), purpose)
                                                 .put("state", "open")));
}

Directive replace_content(const Workspace& workspace, const Directive& as_seen, Content content) {
  Owners reads = kPath;
  reads.emplace_back("ctx");
  Session session(workspace, "dispatch", {"dispatch"}, reads);
  const Citations cites =
      content.context.empty() ? as_seen.record.citations("content") : cite_context(session, content);
  if (content.context.empty()) content.context = as_seen.content.context;
  if (to_json(content) == as_seen.record.value("content")) return as_seen;
  require_unmerged(session, directive_named(session, as_seen.id));
  return Directive::of(
      session.commit(Edit(as_seen.record).put("content", to_json(content), cites).resting_on("state")));
}

Directive approve(const Workspace& workspace, const std::string& directive, const std::string& basis) {
  const std::string person = workspace.git().identity();
  Session session(workspace, "dispatch", {"dispatch"}, {"goal"});
  Directive found = directive_named(session, directive);
  basis_of(goal_named(session, found.where.goal), found).require_same(basis, "you looked");
  if (found.is_approved) return found;
  found.require_open();
  const Record& record = found.record;
  const Json approval = Json::object({{"directive_digest", found.digest}, {"by", person}});
  return Directive::of(
      session.commit(Edit(record)
                         .put("approval", approval, {record.cite("content"), record.cite("assignment")})
                         .resting_on("content")));
}

Directive approve_as_written(const Workspace& workspace, const Directive& directive) {
  const Goal goal = Goal::of(Session(workspace, "dispatch", {}, {"goal"}).get("goals", directive.where.goal));
  return approve(workspace, directive.id, basis_of(goal, directive).text());
}

Directive drop(const Workspace& workspace, const std::string& directive, const std::string& reason) {
  Session session(workspace, "dispatch", {"dispatch"}, kPath);
  Directive found = directive_named(session, directive);
  if (found.state == "dropped") return found;
  require_unmerged(session, found);
  Json members = Json::object({{"value", "dropped"}, {"expected_version", found.record.version("state")}});
  if (!reason.empty()) members.add("evidence", reason);
  return Directive::of(session.commit(Edit(found.record).add(ops::kPut, "state", members)));
}

}  // namespace kslate::keystone
