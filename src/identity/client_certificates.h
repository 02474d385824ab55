#pragma once

#include "base/guarded.h"
#include "identity/verdict_cache.h"
#include "net/pem.h"

namespace kslate {

/// Names a TLS peer `mtls:NAME`, if its certificate chains to a listed authority.
class ClientCertificates final : public IdentityProvider {
 public:
  explicit ClientCertificates(Duration cache_lifetime) : cache_(cache_lifetime) {}

  /// Must come before the first `identify`.
  void trust(const std::vector<net::Certificate>& authorities);
  std::optional<Verdict> identify(const Credential& credential) override;

 private:
  Guarded<std::shared_ptr<X509_STORE>> authorities_;
  VerdictCache cache_;
};

}  // namespace kslate
