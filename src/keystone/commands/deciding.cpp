// `keystone land`, `keystone rework` and `keystone reject`.

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "base/text.h"
#include "keystone/actions/closing.h"
#include "keystone/actions/directing.h"
#include "keystone/actions/granting.h"
#include "keystone/actions/merging.h"
#include "keystone/actions/running.h"
#include "keystone/actions/working.h"
#include "keystone/commands/commands.h"
#include "keystone/git/agent_tree.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

using terminal::shell_word;

bool is_confirmed(const Overview& shown) {
  terminal::print_line(fmt::format("Land {} on {}? [y/N]", shown.id, shown.where.target), terminal::Colour::kBold);
  terminal::flush_output();
  std::string answer;
  std::getline(std::cin, answer);
  return answer.starts_with('y') || answer.starts_with('Y');
}

/// Shows the change, and gets the person's word for it.
void obtain_permit(const Workspace& workspace, Look look, const Input& input) {
  const std::string id = look.change.directive.id;
  const bool has_basis = input.has(kBasis.name);
  const bool may_ask = !input.wants_json() && isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
  if (has_basis && look.facts.outage.empty()) look.basis().require_same(input.text(kBasis.name), "you looked");
  if (look.state.may_land() && look.state.stage != Stage::kPermitted && !has_basis && !may_ask)
    throw terminal::UsageError(
        fmt::format("with no terminal to ask on, give --basis, from `keystone show {} --json`", shell_word(id)));
  if (look.state.may_land() && !look.state.is_checked) {
    fmt::print(stderr, "{} has moved, so the checks run again.\n", printable(look.change.directive.where.target));
    look = look_and_check(workspace, "vantage", id, echo_output);
  }
  const Overview shown = overview_of(workspace, look);
  for (const std::string& line : input.wants_json() ? Texts() : lines_of(shown)) terminal::print_line(line);
  terminal::flush_output();
  look.state.require_may_land();
  if (!has_basis && look.state.stage == Stage::kPermitted) return;
  if (!has_basis && !is_confirmed(shown)) throw std::runtime_error("nothing was merged");
  grant(workspace, {id, input.text(kBasis.name, shown.basis)});
}

Outcome land(const Input& input) {
  const std::optional<ForgeSettings> forge = forge_in(input);
  const Workspace workspace = Workspace::open();
  const Look look = look_at(workspace, "vantage", input.text("ID"));
  const Directive& directive = look.change.directive;
  if (!look.change.is_committed()) obtain_permit(workspace, look, input);
  const Merged merged = merge_change(workspace, {directive.id, std::nullopt, forge, echo_output});
  if (merged.merge.outcome != "merged") throw std::runtime_error("the merge failed: " + merged.merge.reason);
  note_landing(workspace, directive.id);
  if (std::ranges::any_of(look.change.runs, [](const Run& run) { return !run.start.agent.empty(); })) {
    const auto turn = workspace.occupy(work_mark(directive.id));
    AgentTree(workspace, directive).remove(merged.merge.commit);
  }
  Outcome outcome{Json::object({{"id", directive.id},
                                {"state", "closed"},
                                {"merge_commit", merged.merge.merge_commit},
                                {"remarks", to_json(merged.remarks())}}),
                  merged.remarks(), merged.remarks().empty()};
  outcome.lines.insert(outcome.lines.begin(),
                       fmt::format("{}: landed on {} as {}", directive.id, directive.where.target,
                                   short_commit(merged.merge.merge_commit)));
  return outcome;
}

void require_as_seen(const Workspace& workspace, const Input& input) {
  if (input.has(kBasis.name))
    look_at(workspace, "vantage", input.text("ID")).basis().require_same(input.text(kBasis.name), "you looked");
}

Outcome rework(const Input& input) {
  const std::string reason = text_in(input);
  const Workspace workspace = Workspace::open();
  require_as_seen(workspace, input);
  const Change change = read_change(workspace, "dispatch", input.text("ID"));
  change.directive.require_open();
  Content content = change.directive.content;
  content.context.clear();
  const bool is_repeat =
      !content.reworks.empty() && content.reworks.back() == reason && change.present_run() == nullptr;
  if (!is_repeat && !change.directive.is_approved)
    throw std::runtime_error(
        fmt::format("its instructions are not approved; see `keystone show {}`", shell_word(change.directive.id)));
  if (!is_repeat) content.reworks.push_back(reason);
  const Directive directive = approve_as_written(workspace, replace_content(workspace, change.directive, content));
  return {directive.record.values(),
          {fmt::format("{}: sent back. `keystone work` gives it to the agent", directive.id)}};
}

/// Whether another step of its plan waits for it.
bool is_needed(const Workspace& workspace, const Directive& directive) {
  if (directive.where.plan_run.empty()) return false;
  Session session(workspace, "vantage", {}, {"planner"});
  return std::ranges::any_of(
      plan_run_of(session, session.get("plan-runs", directive.where.plan_run)).steps,
      [&](const Step& step) { return std::ranges::count(step.needs, directive.where.step) > 0; });
}

Outcome reject(const Input& input) {
  const std::string reason = input.has(kText.name) || input.has(kTextFile.name) ? text_in(input) : "";
  const Workspace workspace = Workspace::open();
  require_as_seen(workspace, input);
  const Directive directive = drop(workspace, input.text("ID"), reason);
  const Change change = read_change(workspace, "dispatch", directive.id);
  if (change.permit.state == "granted") revoke(workspace, directive.id);
  stop_work(workspace, change);
  const auto turn = workspace.occupy(work_mark(directive.id));
  reap(workspace, directive.id);
  AgentTree(workspace, directive).remove();
  Outcome outcome{directive.record.values(), {directive.id + ": rejected"}};
  if (!change.runs.empty()) outcome.lines.front() += ". Its work stays on the branch " + directive.where.branch;
  if (is_needed(workspace, directive)) {
    outcome.lines.push_back(fmt::format("Steps that need it wait. To go on without it: keystone planner done {} {}",
                                        shell_word(directive.where.plan_run), directive.where.step));
  }
  return outcome;
}

}  // namespace

void add_deciding(Commands& commands) {
  std::vector<Argument> landing = forge_arguments();
  landing.insert(landing.begin(),
                 {kChange, {kBasis.name, "Do not ask; this is what `keystone show --json` gave", Argument::kOptional}});
  const std::vector<Argument> deciding{
      kChange,
      kText,
      kTextFile,
      {kBasis.name, "Refuse if the change has moved since `keystone show --json` gave this `work_basis`",
       Argument::kOptional}};
  commands.push_back({"", "land", "Show a change, ask, and merge it", landing, land, kPerson});
  commands.push_back({"", "rework", "Send a change back to its agent, with the reason", deciding, rework, kPerson});
  commands.push_back({"", "reject", "Give a change up, with a reason if you like", deciding, reject, kPerson});
}

}  // namespace kslate::keystone
