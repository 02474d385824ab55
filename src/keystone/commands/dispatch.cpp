#include <fmt/format.h>

#include "keystone/actions/closing.h"
#include "keystone/actions/directing.h"
#include "keystone/commands/commands.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

const Argument kContext{"--context", "A context pack's id or digest", Argument::kOptional};

Json describe(Session& session, const Record& record, bool whole) {
  const Directive directive = Directive::of(record);
  Json shown = whole ? values_with(session, record, {"landed"}) : record.values();
  shown.add("digest", directive.digest).add("approved", directive.is_approved);
  return whole ? shown.add("basis", basis_of(goal_named(session, directive.where.goal), directive).text()) : shown;
}

Outcome told(const Directive& directive, std::string_view what) {
  Session session(Workspace::open(), "dispatch", {}, {"dispatch", "goal"});
  Outcome outcome{describe(session, directive.record, true),
                  {fmt::format("{}: {}{}", directive.record.name(), what, directive.digest)}};
  if (!directive.is_approved) {
    outcome.lines.push_back(fmt::format("to approve it: keystone dispatch approve {} --basis {}",
                                        terminal::shell_word(directive.id), outcome.data.text("basis")));
  }
  return outcome;
}

Outcome create(const Input& input) {
  if (input.has("--plan-run") != input.has("--step")) throw terminal::UsageError("give --plan-run and --step together");
  return told(create_directive(Workspace::open(), input.text("ID"), {text_in(input), input.text(kContext.name)},
                               {input.text("--goal"), input.text("--remote"), input.text("--branch"),
                                input.text("--target"), input.text("--plan-run"), input.text("--step")}),
              "");
}

Outcome edit(const Input& input) {
  const Content content{text_in(input), input.text(kContext.name)};
  const Workspace workspace = Workspace::open();
  return told(
      replace_content(workspace, read_change(workspace, "dispatch", input.text(kDirective.name)).directive, content),
      "");
}

Outcome approve_as_seen(const Input& input) {
  return told(approve(Workspace::open(), input.text(kDirective.name), input.text(kBasis.name)), "approved ");
}

Outcome give_up(const Input& input) {
  return reported(drop(Workspace::open(), input.text(kDirective.name), "").record, "dropped");
}

Outcome close(const Input& input) {
  const Record directive = note_landing(Workspace::open(), input.text(kDirective.name));
  return reported(directive, "closed");
}

}  // namespace

void add_dispatch(Commands& commands) {
  commands.push_back(
      {"dispatch",
       "create",
       "Write an agent's instructions",
       {kId,
        kText,
        kTextFile,
        {"--goal", kForGoal.help},
        {"--branch", "Where the agent puts its commits"},
        {"--target", "The branch to merge into (default: as init found, or the remote's default)", Argument::kOptional},
        {"--remote", "The remote that has both (default: as init found)", Argument::kOptional},
        {"--plan-run", "The plan run that it is part of", Argument::kOptional},
        {"--step", "Its step in that run", Argument::kOptional},
        kContext},
       create});
  commands.push_back({"dispatch",
                      "edit",
                      "Replace the instructions, which voids their approval",
                      {kDirective, kText, kTextFile, kContext},
                      edit,
                      kPerson});
  commands.push_back({"dispatch",
                      "approve",
                      "Approve the instructions as you saw them",
                      {kDirective, kBasis},
                      approve_as_seen,
                      kPerson});
  commands.push_back(
      {"dispatch", "close", "Close a merged directive, and have each owner note the merge", {kDirective}, close});
  commands.push_back(
      {"dispatch", "drop", "Give up a directive that has not been merged", {kDirective}, give_up, kPerson});
  add_list_and_show(commands,
                    {{"directives",
                      {"id", "state", "approved", "assignment.goal", "assignment.branch", "content.instructions"},
                      describe,
                      {"goal"}}});
}

}  // namespace kslate::keystone
