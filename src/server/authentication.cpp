#include "server/authentication.h"

#include "identity/api_keys.h"
#include "identity/client_certificates.h"
#include "identity/oidc.h"
#include "kube/service_accounts.h"

namespace kslate::server {
Authentication::Authentication(const AuthenticationSettings& settings, const KubeSettings& kube)
    : serves_tls_(!settings.certificate_file.empty()) {
  if (serves_tls_) {
    files_.emplace_back(
        "tls", Reloader::files({settings.certificate_file, settings.key_file}), [this](const auto& files) {
          tls_.set_key_pair(net::parse_key_pair(files[0].name, files[0].text, files[1].name, files[1].text));
          return 1;
        });
  }
  std::vector<std::shared_ptr<IdentityProvider>> providers;
  providers.reserve(settings.providers.size());
  for (const std::string& name : settings.providers) providers.push_back(make_provider(name, settings, kube));
  authenticator_.emplace(std::move(providers));
}

std::shared_ptr<IdentityProvider> Authentication::make_provider(const std::string& name,
                                                                const AuthenticationSettings& settings,
                                                                const KubeSettings& kube) {
  if (name == "oidc") {
    net::read_authorities(settings.oidc.ca_file);
    return std::make_shared<Oidc>(settings.oidc, settings.cache_lifetime);
  }
  if (name == "k8s-sa") {
    std::set<std::string, std::less<>> foreign_issuers;
    for (const auto& [url, alias] : settings.oidc.aliases) foreign_issuers.insert(url);
    return std::make_shared<ServiceAccounts>(kube.cluster(), settings.service_account_audience,
                                             std::move(foreign_issuers), settings.cache_lifetime);
  }
  if (name == "mtls") {
    const auto provider = std::make_shared<ClientCertificates>(settings.cache_lifetime);
    files_.emplace_back("client_ca", Reloader::files({settings.client_authorities_file}),
                        [this, provider](const auto& files) {
                          const auto authorities = net::parse_certificates(files[0].name, files[0].text);
                          tls_.set_client_authorities(authorities);
                          provider->trust(authorities);
                          return authorities.size();
                        });
    return provider;
  }
  const auto keys = std::make_shared<ApiKeys>();
  files_.emplace_back("keys", Reloader::yaml(settings.keys_file),
                      [keys](const auto& files) { return keys->load(files); });
  return keys;
}

bool Authentication::poll(bool forced) {
  bool loaded = false;
  for (Reloader& file : files_) loaded = file.poll(forced) == Reloader::Result::kLoaded || loaded;
  return loaded;
}

}  // namespace kslate::server
