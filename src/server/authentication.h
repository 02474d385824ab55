#pragma once

#include <list>

#include "identity/authenticator.h"
#include "server/reloader.h"
#include "server/settings.h"

namespace kslate::server {

/// The identity providers and the TLS certificate, kept in step with their files.
class Authentication {
 public:
  Authentication(const AuthenticationSettings& settings, const KubeSettings& kube);

  const Authenticator& authenticator() const { return *authenticator_; }
  /// Null for plain HTTP.
  const net::ServerTls* tls() const { return serves_tls_ ? &tls_ : nullptr; }
  /// Reloads the files that have changed, or all of them if `forced`. True if any was reloaded.
  bool poll(bool forced);

 private:
  std::shared_ptr<IdentityProvider> make_provider(const std::string& name, const AuthenticationSettings& settings,
                                                  const KubeSettings& kube);

  bool serves_tls_;
  net::ServerTls tls_;
  std::optional<Authenticator> authenticator_;
  std::list<Reloader> files_;
};

}  // namespace kslate::server
