#include "model.h"

#include <fmt/core.h>

#include <algorithm>

#include "findings.h"
#include "world.h"

namespace kslate::simulator {
namespace {

/// A row's time may be up to 100 ms ahead of the clock, both where a deadline is set and where it is met.
constexpr Duration kLeeway = 110ms;

bool takes_task(const Step& step) { return step.kind == Step::kClaim || step.kind == Step::kClaimNext; }

/// The check to which a dispute over that refusal belongs.
std::string_view check_of(std::string_view code, const Step& step) {
  if (code == "SCOPE_DENIED") return "policy";
  if (step.field == "permit") return "grants";
  return step.field == "work" && code != "STALE_PREMISE" ? "claims" : "premises";
}

auto place_in_queue(const Job& job) { return std::tuple(!job.rank, job.rank, job.attempts, job.created_at); }

std::string describe(const std::string& record, const Job& job) {
  return fmt::format("{} (rank {}, {} attempts, made at {}, needs '{}')", record, job.rank.value_or(0), job.attempts,
                     job.created_at, job.need);
}

}  // namespace

const Job& Model::job(const std::string& record) const {
  static const Job none;
  return jobs_.contains(record) ? jobs_.at(record) : none;
}

Model::Truth Model::is_before(Timestamp time, std::optional<Timestamp> deadline) {
  if (!deadline) return Truth::kNo;
  return std::chrono::abs(*deadline - time) <= kLeeway ? Truth::kPerhaps : truth_of(time < *deadline);
}

bool Model::holds(const Seen& premise, const std::string& identity) const {
  const Job& other = job(premise.record);
  return other.version_of(premise.field) == premise.version && (!premise.is_fence || other.holder == identity);
}

void Model::add_task_causes(const Deed& deed, const Job& task, Causes& causes) const {
  const bool is_holder = task.holder == deed.order.identity && task.instance == deed.order.instance;
  const Truth is_leased = is_before(deed.time, task.lease_ends);
  causes["HELD"] = is_holder ? Truth::kNo : is_leased;
  if (!takes_task(deed.step)) {
    // The version that a holder expects says which claim it means.
    causes["NOT_HOLDER"] = std::max(truth_of(!is_holder), std::exchange(causes["STALE"], Truth::kNo));
    return;
  }
  if (is_leased == Truth::kNo) causes["BLOCKED"] = is_before(deed.time, task.backoff_ends);
  // A lease that may still be live lets its holder claim again.
  if (is_leased == Truth::kPerhaps) causes["BLOCKED"] = Truth::kPerhaps;
  if (!is_need_met(task)) causes["BLOCKED"] = Truth::kYes;
  if (deed.step.kind == Step::kClaimNext) causes["no work"] = truth_of(task.is_done || task.versions.empty());
}

void Model::add_permit_causes(const Deed& deed, const Job& target, Causes& causes) const {
  if (deed.step.kind == Step::kGrant) return;
  causes["ALREADY_SPENT"] = truth_of(target.permit == Job::kSpent);
  Truth& is_invalid = causes["AUTHORITY_INVALID"];
  is_invalid = truth_of(target.permit == Job::kNone || target.permit == Job::kRevoked);
  if (deed.step.kind == Step::kRevoke || target.permit != Job::kGranted) return;
  const Truth is_in_time = is_before(deed.time, target.grant_ends);
  if (is_in_time == Truth::kPerhaps) is_invalid = Truth::kPerhaps;
  if (is_in_time == Truth::kNo || target.grant.to != deed.order.identity || target.grant.value != deed.step.value)
    is_invalid = Truth::kYes;
  for (const Seen& premise : target.grant.premises) {
    if (!holds(premise, deed.order.identity)) causes["STALE_PREMISE"] = Truth::kYes;
  }
}

Model::Causes Model::causes_against(const Deed& deed) const {
  const Step& step = deed.step;
  const Job& target = job(std::string(deed.row.text("record")));
  const auto has_moved = [&](const Seen& premise) { return !holds(premise, deed.order.identity); };
  Causes causes{{"SCOPE_DENIED", truth_of(policy.benched == deed.order.identity)},
                {"STALE", truth_of(step.expected_version && step.expected_version != target.version_of(step.field))},
                {"STALE_PREMISE", truth_of(std::ranges::any_of(step.premises, has_moved))}};
  if (step.field == "work") add_task_causes(deed, target, causes);
  if (step.field == "permit") add_permit_causes(deed, target, causes);
  return causes;
}

void Model::judge(const Deed& deed) {
  const std::string outcome(deed.row.text("outcome"));
  if (outcome == "ABORTED") return;
  Causes causes = causes_against(deed);
  if (outcome != "APPLIED") {
    if (causes[outcome] != Truth::kNo) return;
    fail(check_of(outcome, deed.step), "a write was refused without cause: " + compact(deed.row));
  }
  for (const auto& [code, truth] : causes) {
    if (truth == Truth::kYes)
      fail(check_of(code, deed.step), fmt::format("a write was applied, and not {}: {}", code, compact(deed.row)));
  }
  apply(deed, jobs_[std::string(deed.row.text("record"))]);
}

void Model::apply(const Deed& deed, Job& target) {
  const Step& step = deed.step;
  const int64_t version = deed.row.at("version").as_int64();
  const int64_t before = target.version_of(step.field);
  if (step.kind == Step::kRenew ? version != before : version <= before)
    fail("premises", "a write got the wrong version: " + compact(deed.row));
  const bool is_new = target.versions.empty();
  if (is_new) target.created_at = deed.row.text("at");
  if (is_new || step.field == "work" || step.field == "rank" || step.field == "after") target.moved_at = world().now();
  target.versions[step.field] = version;

  if (step.field == "plan") target.plans[version] = step.value;
  if (step.field == "after") target.need = step.value.as_array().front().as_string();
  if (step.field == "rank") {
    target.rank = step.value.as_int64();
    target.ranked_at = world().now();
  }
  if (step.field == "work") apply_to_task(deed, target);
  if (step.kind == Step::kSpend) target.permit = Job::kSpent;
  if (step.kind == Step::kRevoke) target.permit = Job::kRevoked;
  if (step.kind == Step::kGrant) {
    target.permit = Job::kGranted;
    target.grant = step;
    target.grant_ends = deed.time + std::chrono::seconds(step.seconds);
  }
}

void Model::apply_to_task(const Deed& deed, Job& task) {
  const Seen need{task.need, "work", job(task.need).version_of("work")};
  if (takes_task(deed.step) || deed.step.kind == Step::kRenew) {
    const Timestamp ends = deed.time + policy.lease;
    task.lease_ends = takes_task(deed.step) ? ends : std::max(ends, task.lease_ends.value_or(ends));
    task.backoff_ends = *task.lease_ends + kBackoff;
    if (!takes_task(deed.step)) return;
    task.holder = deed.order.identity;
    task.instance = deed.order.instance;
    task.need_at_claim = need;
    task.is_done = false;
    ++task.attempts;
    return;
  }
  task.holder.clear();
  task.lease_ends.reset();
  task.backoff_ends.reset();
  const bool saw_need = need.record == task.need_at_claim.record && need.version == task.need_at_claim.version;
  task.is_done = deed.step.kind == Step::kFinish && is_need_met(task) && saw_need;
  if (task.is_done != (deed.row.find("done") != nullptr))
    fail("claims", "a release has the wrong result: " + compact(deed.row));
  if (deed.step.kind == Step::kFail) {
    task.backoff_ends = deed.time + kBackoff;
  } else {
    task.attempts = task.is_done ? 0 : task.attempts - 1;
  }
}

void Model::end_for_restore(const Json& row) {
  Job& target = jobs_[std::string(row.text("record"))];
  const std::string field(row.text("field"));
  if (field == "work" ? target.holder.empty() : target.permit != Job::kGranted)
    fail("restore", "a restore ended what was not there: " + compact(row));
  target.versions[field] = row.at("version").as_int64();
  if (field == "permit") {
    target.permit = Job::kRevoked;
    return;
  }
  target.holder.clear();
  target.lease_ends.reset();
  target.backoff_ends.reset();
  target.moved_at = world().now();
  --target.attempts;
}

void Model::require_all_ended() const {
  for (const auto& [record, left] : jobs_) {
    if (!left.holder.empty() || left.permit == Job::kGranted)
      fail("restore", fmt::format("a claim or a grant of {} has outlived the restore", record));
  }
}

void Model::require_none_passed_over(const std::string& taken, Duration arrived, Timestamp arrival_time) const {
  if (job(taken).ranked_at >= arrived) return;
  for (const auto& [record, other] : jobs_) {
    const bool was_there = other.moved_at < arrived && job(other.need).moved_at < arrived && !other.is_done &&
                           is_need_met(other) && is_before(arrival_time, other.backoff_ends) == Truth::kNo;
    if (!was_there || record == taken) continue;
    count("choice between jobs");
    if (taken.empty() || place_in_queue(other) < place_in_queue(job(taken)))
      fail("order", fmt::format("{} was passed over for {}", describe(record, other),
                                taken.empty() ? "no work" : describe(taken, job(taken))));
  }
}

}  // namespace kslate::simulator
