#include "kube/service_accounts.h"

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/text.h"
#include "identity/jwt.h"
#include "log/log.h"

namespace kslate {
namespace {

constexpr size_t kReviewers = 8;
constexpr size_t kWaitingReviews = 256;
constexpr size_t kCallersPerReview = 4096;
constexpr std::chrono::seconds kReviewLimit{5};
constexpr std::string_view kUserPrefix = "system:serviceaccount:";

/// The first value of one of the user's `extra` attributes; empty if there is none.
std::string_view extra_of(const Json& user, std::string_view name) {
  const Json* extras = user.find("extra");
  const Json* values = extras == nullptr ? nullptr : extras->find(fmt::format("authentication.kubernetes.io/{}", name));
  return values == nullptr || values->as_array().empty() ? std::string_view() : values->as_array().front().as_string();
}

Verdict verdict_of(const Json& status, const std::string& audience) {
  const Json* authenticated = status.find("authenticated");
  if (authenticated == nullptr || !authenticated->as_bool()) {
    log(Level::kDebug, "token_declined", {{"error", printable(status.text("error"))}});
    return declined("k8s-sa: the API server does not accept the token; its pod or ServiceAccount may be gone");
  }
  const Json* audiences = status.find("audiences");
  if (audiences == nullptr || std::ranges::count(audiences->as_array(), Json(audience)) == 0) {
    return declined("k8s-sa: the API server did not confirm the audience " + audience);
  }
  const Json& user = status.at("user");
  const std::string_view username = user.text("username");
  std::string name(username.starts_with(kUserPrefix) ? username.substr(kUserPrefix.size()) : "");
  if (std::ranges::count(name, ':') != 1) return declined("k8s-sa: the token is not a ServiceAccount's");
  std::ranges::replace(name, ':', '/');

  const std::string_view pod = extra_of(user, "pod-name");
  const std::string_view pod_uid = extra_of(user, "pod-uid");
  const bool pod_bound = !pod.empty() && !pod_uid.empty();
  Json detail = Json::object({{"uid", user.text("uid")}});
  if (pod_bound) detail.add("pod", pod).add("pod_uid", pod_uid);
  return {std::make_shared<Principal>(
      Principal{"sa:" + name, pod_bound ? Strength::kPodBound : Strength::kSaBound, std::move(detail)})};
}

Verdict unreachable(std::string_view cause) {
  log(Level::kWarning, "token_review_failed", {{"error", printable(cause)}});
  return {.reason = "k8s-sa: the API server could not review the token; retry", .failure = Code::kUnavailable};
}

}  // namespace

ServiceAccounts::ServiceAccounts(kube::Cluster cluster, std::string audience,
                                 std::set<std::string, std::less<>> foreign_issuers, Duration cache_lifetime)
    : cluster_(std::move(cluster)),
      audience_(std::move(audience)),
      foreign_issuers_(std::move(foreign_issuers)),
      cache_(cache_lifetime),
      reviewers_(kReviewers) {}

std::optional<Verdict> ServiceAccounts::identify(const Credential& credential) {
  if (auto known = cache_.find(sha256_hex(credential.bearer_token))) return known;
  const std::optional<Jwt> parsed = Jwt::parse(credential.bearer_token);
  if (!parsed || !parsed->claims.text("sub").starts_with(kUserPrefix) || foreign_issuers_.contains(parsed->issuer())) {
    return Verdict();
  }
  const std::string fault = parsed->claims_fault({audience_}, system_now());
  if (!fault.empty()) return declined("k8s-sa: " + fault);
  return std::nullopt;
}

void ServiceAccounts::look_up(const std::string& token, Done done) {
  const std::string hash = sha256_hex(token);
  Lock lock(mutex_);
  const auto under_review = waiting_.find(hash);
  if (under_review == waiting_.end() ? waiting_.size() >= kReviewers + kWaitingReviews
                                     : under_review->second.size() >= kCallersPerReview) {
    lock.unlock();
    return done({.reason = "k8s-sa: too many tokens wait for a review; retry shortly", .failure = Code::kOverloaded});
  }
  std::vector<Done>& callers = waiting_[hash];
  callers.push_back(std::move(done));
  if (callers.size() > 1) return;
  lock.unlock();
  reviewers_.post([this, token, hash, give_up_at = std::chrono::steady_clock::now() + kReviewLimit] {
    const bool in_time = !stopping_ && std::chrono::steady_clock::now() < give_up_at;
    const Verdict verdict = in_time ? review(token) : unreachable("earlier reviews took too long");
    cache_.keep(hash, verdict);
    Lock finishing(mutex_);
    const auto entry = waiting_.extract(hash);
    finishing.unlock();
    for (const Done& caller : entry.mapped()) caller(verdict);
  });
}

Verdict ServiceAccounts::review(const std::string& token) const try {
  thread_local net::HttpSession session;
  net::Request request = cluster_.request("POST", "/apis/authentication.k8s.io/v1/tokenreviews");
  request.headers.emplace_back("Content-Type", "application/json");
  request.body =
      compact(Json::object({{"apiVersion", "authentication.k8s.io/v1"},
                            {"kind", "TokenReview"},
                            {"spec", Json::object({{"token", token}, {"audiences", Json::Array{audience_}}})}}));
  request.timeout = kReviewLimit;
  const net::Response response = session.send(request);
  if (response.status != 200 && response.status != 201) return unreachable(kube::complaint_of(response));
  Verdict verdict = verdict_of(parse_json(response.body).at("status"), audience_);
  verdict.expires_at = *Jwt::parse(token)->time("exp");
  return verdict;
} catch (const std::exception& error) {
  return unreachable(error.what());
}

}  // namespace kslate
