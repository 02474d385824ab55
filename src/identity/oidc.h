#pragma once

#include <map>

#include "identity/issuer_keys.h"
#include "identity/verdict_cache.h"

namespace kslate {

struct OidcSettings {
  /// Each issuer's alias, by its URL.
  std::map<std::string, std::string, std::less<>> aliases;
  std::vector<std::string> audiences;
  std::string claim;
  std::string ca_file;
  Duration refresh{};
};

/// Identifies the bearer of a configured issuer's token as `oidc:ALIAS/SUBJECT`.
class Oidc final : public IdentityProvider {
 public:
  Oidc(OidcSettings settings, Duration cache_lifetime);

  std::optional<Verdict> identify(const Credential& credential) override;
  void look_up(const std::string& token, Done done) override;

 private:
  /// The verdict on a token; nothing if none of the issuer's known keys signed it.
  std::optional<Verdict> judge(std::string_view token, const Jwt& parsed, const IssuerKeys& issuer);
  Verdict name_subject(const Jwt& parsed) const;

  OidcSettings settings_;
  VerdictCache cache_;
  std::map<std::string, IssuerKeys, std::less<>> issuers_;
};

}  // namespace kslate
