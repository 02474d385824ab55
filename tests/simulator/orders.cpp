#include "orders.h"

#include <fmt/format.h>

#include "api/writes.h"

namespace kslate::simulator {
namespace {

constexpr const char* kPolicy = R"(
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: {{name: jobs}}
spec:
  fields:
    plan: {{index: {indexes}}}
    rank: {{mode: soft, type: number}}
    after: {{mode: soft, type: array}}
    results: {{mode: append}}
    work: {{mode: task, lease: {lease}s, priority: rank, needs: after, backoff: {{first: {backoff}s, most: {backoff}s}}}}
    permit: {{mode: authority}}
  roles:
    worker: {{identities: [{workers}], read: ["*"], write: ["*"], claim: ["*"], spend: ["*"]}}
    reader: {{identities: ["apikey:*"], read: ["*"]}}
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: {{name: notes}}
spec:
  ttl: {{after: 2s, onExpire: {fate}}}
  fields:
    lines: {{mode: append}}
  roles:
    writer: {{identities: ["apikey:*"], read: ["*"], write: ["*"], redact: true, delete: true}}
)";

Op operation_of(Step::Kind kind) {
  switch (kind) {
    case Step::kPut:
      return op<api::Put>();
    case Step::kAppend:
      return op<api::Append>();
    case Step::kClaimNext:
      return op<api::ClaimNext>();
    case Step::kGrant:
      return op<api::Grant>();
    case Step::kSpend:
      return op<api::Spend>();
    case Step::kRevoke:
      return op<api::Revoke>();
    default:
      return op<api::Claim>();
  }
}

Json premises_of(const Step& step) {
  Json::Array premises;
  for (const Seen& seen : step.premises) {
    Json& premise = premises.emplace_back(Json::object({{"field", seen.field}, {"version", seen.version}}));
    if (seen.record != step.record) premise.add("record", seen.record);
    if (seen.is_fence) premise.add("kind", "fence");
  }
  return premises;
}

Json members_of(const Step& step, const std::string& instance, const std::string& evidence) {
  Json members = Json::object({{"evidence", evidence}});
  if (!step.value.is_null()) members.add("value", step.value);
  if (step.expected_version) members.add("expected_version", *step.expected_version);
  if (!step.premises.empty()) members.add("based_on", premises_of(step));
  if (step.field == "work") members.add("instance", instance);
  if (step.kind == Step::kClaimNext) members.add("wait_seconds", step.seconds);
  if (step.kind == Step::kRenew) members.add("renew", true);
  if (step.kind == Step::kFinish) members.add("lease_seconds", 0).add("done", true);
  if (step.kind == Step::kFail) members.add("lease_seconds", 0).add("error", "it broke");
  if (step.kind == Step::kGrant) members.add("to", step.to).add("expires_seconds", step.seconds);
  return members;
}

}  // namespace

std::string identity_of(int64_t number) { return fmt::format("apikey:agent-{}", number); }

std::vector<PolicyClass> Policy::classes() const {
  std::vector<std::string> workers;
  for (int number = 0; number < kIdentities; ++number) {
    if (identity_of(number) != benched) workers.push_back(compact(identity_of(number)));
  }
  return load_policy(
      {{"policy.yaml", fmt::format(kPolicy, fmt::arg("indexes", indexes_plans), fmt::arg("lease", lease.count()),
                                   fmt::arg("backoff", kBackoff.count()), fmt::arg("workers", fmt::join(workers, ", ")),
                                   fmt::arg("fate", archives_notes ? "archive" : "delete"))}});
}

Call Order::call(size_t number) const {
  const auto members = [&](size_t index) {
    return members_of(steps[index], instance, fmt::format("{}/{}", number, index));
  };
  Call call{.op = op<api::Transaction>()};
  if (steps.size() == 1) {
    const Step& step = steps.front();
    call = call_on(operation_of(step.kind), step.record.empty() ? "jobs/" : step.record, step.field);
    call.members = members(0);
  } else {
    Json::Array writes;
    for (const Step& step : steps) {
      Json write = members(writes.size());
      write.add("op", operation_of(step.kind)->name).add("record", step.record).add("field", step.field);
      writes.push_back(std::move(write));
    }
    call.members.add("writes", std::move(writes));
  }
  call.idempotency_key = std::to_string(number);
  return call;
}

}  // namespace kslate::simulator
