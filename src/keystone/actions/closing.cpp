#include "keystone/actions/closing.h"

#include <fmt/format.h>

#include "keystone/change/change.h"

namespace kslate::keystone {
namespace {

/// An owner's record of the change, and the field that holds its part.
struct Part {
  Record record;
  std::string_view field;
};

std::optional<Part> part_of(Session& session, std::string_view owner, const Change& change) {
  const std::string& plan_run = change.directive.where.plan_run;
  if (owner == "goal") return Part{change.goal.record, "purpose"};
  if (owner == "dispatch") return Part{change.directive.record, "approval"};
  if (owner == "identity") return Part{change.permit.record, "merge"};
  if (owner == "planner")
    return plan_run.empty() ? std::nullopt : std::optional(Part{session.get("plan-runs", plan_run), "start"});
  const Review review = review_of(session, session.get("reviews", change.permit.action.review));
  if (owner == "assurance") return Part{review.record, "verdict"};
  return Part{session.get("executions", review.subject.run), "result"};
}

/// A step is done once none of its other directives is open.
bool finishes_step(Session& session, const Change& change) {
  const Assignment& where = change.directive.where;
  const auto is_unfinished = [&](const Directive& other) {
    return other.where.plan_run == where.plan_run && other.where.step == where.step &&
           read_change(session, other).outcome() != "merged";
  };
  return change.step && change.step->state != "done" &&
         std::ranges::none_of(directives_in(session, "open"), is_unfinished);
}

/// Returns the owner's record, or the directive if it has none.
Record note_as(const Workspace& workspace, std::string_view owner, const std::string& directive_name) {
  Session session(workspace, owner, {owner}, kPath);
  const Change change = read_change(session, directive_named(session, directive_name));
  if (change.outcome() != "merged") {
    throw std::runtime_error(fmt::format("Ledger's store has no merge of {}, so it stays open", change.directive.id));
  }
  const std::optional<Part> part = part_of(session, owner, change);
  if (!part) return change.directive.record;
  const Citation merge = change.merge.record.cite("outcome");
  if (std::ranges::any_of(session.entries(part->record, "landed"),
                          [&](const Json& entry) { return cites(entry, merge); })) {
    return part->record;
  }
  const Json note = Json::object({{"directive", change.directive.id}, {"merge_commit", change.merge.merge_commit}});
  Edit edit(part->record);
  edit.append("landed", note, {part->record.cite(part->field), merge}).resting_on("landed");
  if (owner == "dispatch") edit.put("state", "closed", {merge});
  if (owner == "planner" && finishes_step(session, change)) {
    edit.append("events", Json::object({{"step", change.directive.where.step}, {"event", "done"}, {"by", user_name()}}),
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
