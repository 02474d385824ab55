#pragma once

#include "base/mutex.h"
#include "identity/verdict_cache.h"
#include "net/pem.h"

namespace kslate {

/// Names a TLS peer `mtls:NAME`, if its certificate chains to a listed authority.
class ClientCertificates final : public IdentityProvider {
 public:
  explicit ClientCertificates(Duration cache_lifetime) : cache_(cache_lifetime) {}

  /// Sets the trusted authorities. Call it before the first `identify`.
  void trust(const std::vector<net::Certificate>& authorities);
  std::optional<Verdict> identify(const Credential& credential) override;

 private:
  Verdict judge_sent(std::vector<net::Certificate> sent) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  std::shared_ptr<X509_STORE> authorities_ ABSL_GUARDED_BY(mutex_);
  /// Certificate chains by the client's own certificate, which is all that a resumed gRPC session shows.
  std::unordered_map<std::string, std::vector<net::Certificate>> chains_ ABSL_GUARDED_BY(mutex_);
  VerdictCache cache_;
};

}  // namespace kslate
