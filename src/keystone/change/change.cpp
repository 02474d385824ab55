#include "keystone/change/change.h"

namespace kslate::keystone {

Basis basis_of(const Goal& goal, const Directive& directive) {
  return Basis()
      .add("goal", goal.record.cite("purpose").digest + goal.record.cite("state").digest)
      .add("directive", directive.record.cite("content").digest + directive.record.cite("assignment").digest);
}

const Run* Change::present_run() const {
  const Run* newest = nullptr;
  for (const Run& run : runs) {
    if (run.start.directive_digest != directive.digest && !run.start.directive_digest.empty()) continue;
    const bool changed_nothing = run.state == "finished" && !run.is_redacted && !run.succeeded() &&
                                 run.result.commits.empty() && run.result.uncommitted.empty();
    if (!changed_nothing || newest == nullptr || !newest->succeeded()) newest = &run;
  }
  return newest;
}

const Review* Change::review_of(const std::string& commit) const {
  const Review* newest = nullptr;
  for (const Review& review : reviews) {
    if (review.verdict && review.subject.commit == commit && !review.subject.is_repeat) newest = &review;
  }
  return newest;
}

const Review* Change::review_named(const std::string& id) const {
  const auto found = std::ranges::find(reviews, id, &Review::id);
  return found == reviews.end() ? nullptr : &*found;
}

std::vector<Finding> Change::findings() const {
  std::vector<Finding> all;
  for (const Review& review : reviews) all.insert(all.end(), review.findings.begin(), review.findings.end());
  return all;
}

Basis Change::basis(const std::string& head) const {
  std::string of_runs;
  std::string of_reviews;
  for (const Run& run : runs) of_runs += run.record.digest();
  for (const Review& review : reviews) {
    // A repeat shows its approver nothing new unless it has findings. If it fails, that is an obstacle.
    if (!review.subject.is_repeat || !review.findings.empty()) of_reviews += review.record.digest();
  }
  return Basis()
      .add("directive", directive.record.digest())
      .add("runs", of_runs)
      .add("reviews", of_reviews)
      .add_commit("branch", head);
}

std::string Change::outcome() const {
  return permit.state == "spent" && merge.record.cites("outcome", permit.record.cite("merge")) ? merge.outcome : "";
}

Change read_change(Session& session, Directive directive) {
  const std::string id = directive.id;
  const Assignment where = directive.where;
  Change change{.directive = std::move(directive),
                .goal = goal_named(session, where.goal),
                .runs = runs_where(session, "directive", id),
                .permit = Permit::of(session.find("permits", id), system_now()),
                .merge = Merge::of(session.find("merges", id))};
  if (!where.plan_run.empty())
    change.step = plan_run_of(session, session.get("plan-runs", where.plan_run)).step(where.step);
  for (Record& record : session.list("reviews", Json::object({{"directive", id}})))
    change.reviews.push_back(review_of(session, std::move(record)));
  change.merge.is_under_way = session.workspace().is_occupied(change.merge.record.name());
  return change;
}

Change read_change(const Workspace& workspace, std::string_view actor, const std::string& directive) {
  Session session(workspace, actor, {}, kPath);
  return read_change(session, directive_named(session, directive));
}

}  // namespace kslate::keystone
