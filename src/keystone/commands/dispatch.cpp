#include <fmt/format.h>

#include "keystone/change.h"
#include "keystone/commands/commands.h"
#include "keystone/commands/landing.h"
#include "keystone/git.h"
#include "keystone/steps.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

const Argument kContext{"--context", "A context pack's id or digest", Argument::kOptional};

/// Only what the agent is told, so that its digest is the same wherever the same is said.
Json content_of(Session& session, const std::string& instructions, const std::string& context, Citations& cites) {
  Json content = Json::object({{"instructions", instructions}});
  if (context.empty()) return content;
  const Record pack = session.get("packs", id_named(session, "packs", context));
  cites.push_back(pack.cite("content"));
  return content.add("context", content_digest(pack));
}

Json assignment_of(Session& session, const Input& input, Citations& cites) {
  const Record goal = session.get("goals", input.text("--goal"));
  Json assignment = Json::object({{"goal", goal.id()},
                                  {"remote", input.text("--remote", "origin")},
                                  {"branch", input.text("--branch")},
                                  {"target", input.text("--target", "main")}});
  const Git git(session.workspace().repository());
  git.check_remote(input.text("--remote", "origin"));
  for (const char* name : {"branch", "target"}) git.check_branch_name(assignment.at(name).as_string());
  if (assignment.at("branch") == assignment.at("target"))
    throw terminal::UsageError("--branch must differ from --target");
  if (input.has("--plan-run") != input.has("--step")) throw terminal::UsageError("give --plan-run and --step together");
  cites.push_back(goal.cite("purpose"));
  if (!input.has("--plan-run")) return assignment;
  const Record run = session.get("plan-runs", input.text("--plan-run"));
  if (run.text("start", "goal") != goal.id())
    throw std::runtime_error(fmt::format("the plan run {} serves another goal", run.id()));
  cites.push_back(run.cite("start"));
  return assignment.add("plan_run", run.id()).add("step", step_of(session, run, input.text("--step")).at("name"));
}

Json describe(Session& session, const Record& directive, bool whole) {
  Json shown = whole ? values_with(session, directive, {"landed"}) : directive.values();
  shown.add("digest", content_digest(directive)).add("approved", is_approved(directive));
  return whole ? shown.add("basis", basis_of_directive(session, directive).text()) : shown;
}

Outcome with_basis(Session& session, const Record& directive) {
  const Json shown = describe(session, directive, true);
  Outcome outcome{shown, {fmt::format("{}: {}", directive.name(), shown.text("digest"))}};
  if (!is_approved(directive)) {
    outcome.lines.push_back(fmt::format("to approve it: keystone dispatch approve {} --basis {}",
                                        terminal::shell_word(directive.id()), shown.text("basis")));
  }
  return outcome;
}

Outcome create(const Input& input) {
  const std::string instructions = input.prose();
  Session session(Workspace::open(), "dispatch", {"dispatch"}, {"ctx", "goal", "planner"});
  Citations context;
  Citations purpose;
  const Json content = content_of(session, instructions, input.text(kContext.name), context);
  const Json assignment = assignment_of(session, input, purpose);
  const Record place = session.find("directives", input.text("ID"));
  if (const Record goal = session.get("goals", input.text("--goal")); !place.exists() && goal.text("state") != "open") {
    throw std::runtime_error(fmt::format("the goal {} is {}", goal.id(), goal.text("state")));
  }
  return with_basis(
      session,
      session.create(
          place,
          Edit(place).put("content", content, context).put("assignment", assignment, purpose).put("state", "open")));
}

void require_unmerged(Session& session, const Record& directive) {
  require_open(directive);
  if (!Change(session, directive).is_committed()) return;
  throw std::runtime_error(
      "its permit to merge is spent; finish with `keystone ledger merge` and `keystone dispatch close`");
}

Outcome edit(const Input& input) {
  const std::string instructions = input.prose();
  Owners reads = kPath;
  reads.emplace_back("ctx");
  Session session(Workspace::open(), "dispatch", {"dispatch"}, reads);
  const Record directive = directive_named(session, input.text(kDirective.name));
  Citations cites;
  Json content = content_of(session, instructions, input.text(kContext.name), cites);
  if (const Json* kept = directive.value("content").find("context"); kept != nullptr && !input.has(kContext.name)) {
    content.add("context", *kept);
    cites = directive.citations("content");
  }
  if (content == directive.value("content")) return with_basis(session, directive);
  require_unmerged(session, directive);
  return with_basis(session, session.commit(Edit(directive).put("content", content, cites).resting_on("state")));
}

Outcome approve(const Input& input) {
  Session session(Workspace::open(), "dispatch", {"dispatch"}, {"goal"});
  Record directive = directive_named(session, input.text(kDirective.name));
  basis_of_directive(session, directive).require_same(input.text(kBasis.name), "you looked");
  if (!is_approved(directive)) {
    require_open(directive);
    const Json approval = Json::object({{"directive_digest", content_digest(directive)}, {"by", user_name()}});
    directive = session.commit(Edit(directive)
                                   .put("approval", approval, {directive.cite("content"), directive.cite("assignment")})
                                   .resting_on("content"));
  }
  return {describe(session, directive, true),
          {fmt::format("{}: approved {}", directive.name(), content_digest(directive))}};
}

Outcome drop(const Input& input) {
  Session session(Workspace::open(), "dispatch", {"dispatch"}, kPath);
  const Record directive = directive_named(session, input.text(kDirective.name));
  if (directive.text("state") == "dropped") return reported(directive, "dropped");
  require_unmerged(session, directive);
  return reported(session.commit(Edit(directive).put("state", "dropped")), "dropped");
}

Outcome close(const Input& input) {
  const Record directive = note_landing(Workspace::open(), input.text(kDirective.name));
  return reported(directive, "closed");
}

}  // namespace

void add_dispatch(Commands& commands) {
  commands.push_back({"dispatch",
                      "create",
                      "Write an agent's instructions",
                      {kId,
                       kText,
                       kTextFile,
                       {"--goal", kForGoal.help},
                       {"--branch", "Where the agent puts its commits"},
                       {"--target", "The branch to merge into (default: main)", Argument::kOptional},
                       {"--remote", "The remote that has both (default: origin)", Argument::kOptional},
                       {"--plan-run", "The plan run that it is part of", Argument::kOptional},
                       {"--step", "Its step in that run", Argument::kOptional},
                       kContext},
                      create});
  commands.push_back({"dispatch",
                      "edit",
                      "Replace the instructions, which voids their approval",
                      {kDirective, kText, kTextFile, kContext},
                      edit});
  commands.push_back(
      {"dispatch", "approve", "Approve the instructions as you saw them", {kDirective, kBasis}, approve});
  commands.push_back(
      {"dispatch", "close", "Close a merged directive, and have each owner note the merge", {kDirective}, close});
  commands.push_back({"dispatch", "drop", "Give up a directive that has not been merged", {kDirective}, drop});
  add_list_and_show(
      commands, {{"directives",
                  {"id", "state", "approved", "assignment.goal", "assignment.branch", "content.instructions"},
                  describe,
                  {"goal"},
                  [](Session& session, const std::string& name) { return id_named(session, "directives", name); }}});
}

}  // namespace kslate::keystone
