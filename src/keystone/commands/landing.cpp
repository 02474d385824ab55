#include "keystone/commands/landing.h"

#include <fmt/format.h>

#include "keystone/change.h"
#include "keystone/steps.h"

namespace kslate::keystone {
namespace {

/// An owner's record of the change, and the field that holds its part.
struct Part {
  Record record;
  std::string_view field;
};

std::optional<Part> part_of(Session& session, std::string_view owner, const Change& change) {
  if (owner == "goal") return Part{session.get("goals", change.where("goal")), "purpose"};
  if (owner == "dispatch") return Part{change.directive, "approval"};
  if (owner == "identity") return Part{change.permit, "merge"};
  if (owner == "planner") {
    if (change.where("plan_run").empty()) return std::nullopt;
    return Part{session.get("plan-runs", change.where("plan_run")), "start"};
  }
  const Record review = session.get("reviews", change.permit.text("merge", "review"));
  if (owner == "assurance") return Part{review, "verdict"};
  return Part{session.get("executions", review.text("subject", "run")), "result"};
}

/// A step is done once none of its other directives is open.
bool finishes_step(Session& session, const Change& change, const Record& plan_run) {
  const auto is_unfinished = [&](const Record& other) {
    return other.text("assignment", "plan_run") == plan_run.id() &&
           other.text("assignment", "step") == change.where("step") && Change(session, other).outcome() != "merged";
  };
  return step_of(session, plan_run, change.where("step")).text("state") != "done" &&
         std::ranges::none_of(session.list("directives", Json::object({{"state", "open"}})), is_unfinished);
}

/// Returns the owner's record, or the directive if it has none.
Record note_as(const Workspace& workspace, std::string_view owner, const std::string& directive_name) {
  Session session(workspace, owner, {owner}, kPath);
  const Change change(session, directive_named(session, directive_name));
  if (change.outcome() != "merged") {
    throw std::runtime_error(fmt::format("Ledger's store has no merge of {}, so it stays open", change.directive.id()));
  }
  const std::optional<Part> part = part_of(session, owner, change);
  if (!part) return change.directive;
  const Citation merge = change.merge.cite("outcome");
  if (std::ranges::any_of(session.entries(part->record, "landed"),
                          [&](const Json& entry) { return cites(entry, merge); })) {
    return part->record;
  }
  const Json note = Json::object(
      {{"directive", change.directive.id()}, {"merge_commit", change.merge.text("outcome", "merge_commit")}});
  Edit edit(part->record);
  edit.append("landed", note, {part->record.cite(part->field), merge}).resting_on("landed");
  if (owner == "dispatch") edit.put("state", "closed", {merge});
  if (owner == "planner" && finishes_step(session, change, part->record)) {
    edit.append("events", Json::object({{"step", change.where("step")}, {"event", "done"}, {"by", user_name()}}),
                {merge});
  }
  return session.commit(edit);
}

}  // namespace

Record note_landing(const Workspace& workspace, const std::string& directive_name) {
  for (const char* owner : {"identity", "assurance", "run", "planner", "goal"})
    note_as(workspace, owner, directive_name);
  return note_as(workspace, "dispatch", directive_name);
}

}  // namespace kslate::keystone
