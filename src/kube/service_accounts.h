#pragma once

#include <atomic>
#include <map>
#include <set>

#include "base/mutex.h"
#include "base/threads.h"
#include "identity/verdict_cache.h"
#include "kube/cluster.h"

namespace kslate {

/// Identifies the bearer of a ServiceAccount's token as `sa:NAMESPACE/NAME`, by asking the API server.
class ServiceAccounts final : public IdentityProvider {
 public:
  /// Tokens from `foreign_issuers` are another provider's, and are never shown to the API server.
  ServiceAccounts(kube::Cluster cluster, std::string audience, std::set<std::string, std::less<>> foreign_issuers,
                  Duration cache_lifetime);
  ~ServiceAccounts() override { stopping_ = true; }

  std::optional<Verdict> identify(const Credential& credential) override;
  void look_up(const std::string& token, Done done) override;

 private:
  Verdict review(const std::string& token) const;

  kube::Cluster cluster_;
  std::string audience_;
  std::set<std::string, std::less<>> foreign_issuers_;
  VerdictCache cache_;
  Mutex mutex_;
  /// The callbacks that await a review, by the hash of the token.
  std::map<std::string, std::vector<Done>> waiting_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> stopping_ = false;
  ThreadPool reviewers_;
};

}  // namespace kslate
