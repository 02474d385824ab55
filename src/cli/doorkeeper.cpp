#include "cli/doorkeeper.h"

#include <fmt/format.h>

#include "base/text.h"
#include "identity/api_keys.h"
#include "identity/client_certificates.h"
#include "identity/oidc.h"
#include "identity/service_accounts.h"

namespace kslate::cli {
namespace {

constexpr const char* kDefaultAudience = "kslate";
constexpr Duration kDefaultKeyRefresh = std::chrono::minutes(5);

void check_flags(const Arguments& in) {
  struct Flag {
    const char* name;
    const char* provider;
    bool given;
    bool needed = false;
  };
  for (const Flag& flag : {Flag{"--apikeys", "apikey", !in.apikeys.empty(), true},
                           {"--oidc-issuer", "oidc", !in.oidc_issuers.empty(), true},
                           {"--client-ca", "mtls", !in.client_ca.empty(), true},
                           {"--k8s-audience", "k8s-sa", !in.k8s_audience.empty()},
                           {"--oidc-audience", "oidc", !in.oidc_audiences.empty()},
                           {"--oidc-scope", "oidc", !in.http.oauth_scopes.empty()},
                           {"--oidc-claim", "oidc", !in.oidc_claim.empty()},
                           {"--oidc-ca", "oidc", !in.oidc_ca.empty()},
                           {"--oidc-refresh", "oidc", in.oidc_refresh != Duration::zero()}}) {
    const bool listed = std::ranges::count(in.identity, flag.provider) > 0;
    if (flag.given && !listed) throw UsageError(fmt::format("{} needs {} in --identity", flag.name, flag.provider));
    if (listed && flag.needed && !flag.given) {
      throw UsageError(fmt::format("the identity provider {} needs {}", flag.provider, flag.name));
    }
  }
  if (std::set(in.identity.begin(), in.identity.end()).size() < in.identity.size()) {
    throw UsageError("--identity lists a provider twice");
  }
  if (!in.kubeconfig.empty() && !in.controller && std::ranges::count(in.identity, "k8s-sa") == 0) {
    throw UsageError("--kubeconfig needs k8s-sa in --identity, or --controller");
  }
}

OidcSettings oidc_settings(const Arguments& in) {
  OidcSettings settings{
      .audiences = in.oidc_audiences.empty() ? std::vector<std::string>{kDefaultAudience} : in.oidc_audiences,
      .claim = in.oidc_claim.empty() ? "sub" : in.oidc_claim,
      .ca_file = in.oidc_ca,
      .refresh = in.oidc_refresh == Duration::zero() ? kDefaultKeyRefresh : in.oidc_refresh};
  std::set<std::string> aliases;
  for (const std::string& issuer : in.oidc_issuers) {
    const std::string alias = issuer.substr(0, issuer.find('='));
    const std::string url = issuer.substr(std::min(alias.size() + 1, issuer.size()));
    if (!is_name(alias) || !is_plain_text(url) || !is_safe_for_keys(url)) {
      throw UsageError("give --oidc-issuer as ALIAS=https://HOST[/PATH]; http is for loopback only");
    }
    if (!aliases.insert(alias).second || !settings.aliases.emplace(url, alias).second) {
      throw UsageError("each --oidc-issuer needs an alias and a URL of its own");
    }
  }
  // MCP clients ask for a token whose audience is the resource that the metadata names.
  if (const std::string& url = in.http.public_url; !url.empty()) {
    settings.audiences.insert(settings.audiences.end(), {url, url + "/", url + "/mcp"});
  }
  return settings;
}

}  // namespace

Doorkeeper::Doorkeeper(const Arguments& arguments) : options_(arguments.http) {
  check_flags(arguments);
  for (const auto& [url, alias] : oidc_settings(arguments).aliases) options_.issuers.push_back(url);
  if (!arguments.tls_cert.empty()) {
    options_.tls = &tls_;
    files_.emplace_back("tls", Reloader::files({arguments.tls_cert, arguments.tls_key}), [this](const auto& files) {
      tls_.set_key_pair(net::parse_key_pair(files[0].name, files[0].text, files[1].name, files[1].text));
      return 1;
    });
  }
  std::vector<std::shared_ptr<IdentityProvider>> providers;
  providers.reserve(arguments.identity.size());
  for (const std::string& name : arguments.identity) providers.push_back(make_provider(name, arguments));
  authenticator_.emplace(std::move(providers));
}

std::shared_ptr<IdentityProvider> Doorkeeper::make_provider(const std::string& name, const Arguments& arguments) {
  if (name == "oidc") {
    net::read_authorities(arguments.oidc_ca);
    return std::make_shared<Oidc>(oidc_settings(arguments), arguments.identity_cache);
  }
  if (name == "k8s-sa") {
    return std::make_shared<ServiceAccounts>(
        arguments.cluster(), arguments.k8s_audience.empty() ? kDefaultAudience : arguments.k8s_audience,
        std::set<std::string, std::less<>>(options_.issuers.begin(), options_.issuers.end()), arguments.identity_cache);
  }
  if (name == "mtls") {
    const auto provider = std::make_shared<ClientCertificates>(arguments.identity_cache);
    files_.emplace_back("client_ca", Reloader::files({arguments.client_ca}), [this, provider](const auto& files) {
      const auto authorities = net::parse_certificates(files[0].name, files[0].text);
      tls_.set_client_authorities(authorities);
      provider->trust(authorities);
      return authorities.size();
    });
    return provider;
  }
  const auto keys = std::make_shared<ApiKeys>();
  files_.emplace_back("keys", Reloader::yaml(arguments.apikeys),
                      [keys](const auto& files) { return keys->load(files); });
  return keys;
}

bool Doorkeeper::poll(bool forced) {
  bool loaded = false;
  for (Reloader& file : files_) loaded = file.poll(forced) == Reloader::Result::kLoaded || loaded;
  return loaded;
}

}  // namespace kslate::cli
