#include "identity/oidc.h"

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/text.h"

namespace kslate {

Oidc::Oidc(OidcSettings settings, Duration cache_lifetime) : settings_(std::move(settings)), cache_(cache_lifetime) {
  for (const auto& [url, alias] : settings_.aliases)
    issuers_.try_emplace(url, url, settings_.ca_file, settings_.refresh);
}

std::optional<Verdict> Oidc::identify(const Credential& credential) {
  if (auto known = cache_.find(sha256_hex(credential.bearer_token))) return known;
  const std::optional<Jwt> parsed = Jwt::parse(credential.bearer_token);
  if (!parsed) return Verdict();
  const auto issuer = issuers_.find(parsed->issuer());
  if (issuer == issuers_.end()) {
    return declined(fmt::format("oidc: the issuer {} is not a configured one", in_quotes(parsed->claims.text("iss"))));
  }
  return judge(credential.bearer_token, *parsed, issuer->second);
}

void Oidc::look_up(const std::string& token, Done done) {
  const Jwt parsed = *Jwt::parse(token);
  IssuerKeys& issuer = issuers_.find(parsed.issuer())->second;
  try {
    // The cache holds a missed key's name as if it were a declined token.
    const std::string key_name = "key " + sha256_hex(compact(Json::Array{parsed.issuer(), parsed.header.text("kid")}));
    issuer.refetch(
        cache_.find(key_name).has_value(), [this, token, parsed, &issuer, key_name, done](IssuerKeys::Outcome outcome) {
          if (const auto verdict = judge(token, parsed, issuer)) return done(*verdict);
          if (outcome == IssuerKeys::Outcome::kFetched) cache_.keep(key_name, {});
          const auto keys = issuer.keys();
          if (keys && keys->has_key(parsed.header.text("kid")))
            return done(declined("oidc: the token's signature is wrong"));
          if (outcome != IssuerKeys::Outcome::kFailed)
            return done(
                declined("oidc: the token's signature is by no key that its issuer published when it was last asked"));
          done({.reason = "oidc: the issuer's keys cannot be fetched; retry", .failure = Code::kUnavailable});
        });
  } catch (const Refusal& refusal) {
    done({.reason = refusal.message, .failure = refusal.code});
  }
}

std::optional<Verdict> Oidc::judge(std::string_view token, const Jwt& parsed, const IssuerKeys& issuer) {
  for (const std::string& fault : {parsed.header_fault(), parsed.claims_fault(settings_.audiences, system_now())}) {
    if (!fault.empty()) return declined("oidc: " + fault);
  }
  const auto keys = issuer.keys();
  if (!keys || !keys->verifies(token, parsed)) return std::nullopt;
  Verdict verdict = name_subject(parsed);
  cache_.keep(sha256_hex(token), verdict);
  return verdict;
}

Verdict Oidc::name_subject(const Jwt& parsed) const {
  const Json& claims = parsed.claims;
  const std::string_view name = claims.text(settings_.claim);
  if (!is_identity_name(name)) {
    return declined(
        fmt::format("oidc: the claim {} must be one line of 1 to 256 bytes, with no *", in_quotes(settings_.claim)));
  }
  const Json* verified = claims.find("email_verified");
  if (settings_.claim == "email" && (verified == nullptr || (*verified != Json(true) && *verified != Json("true")))) {
    return declined("oidc: the issuer has not verified the token's email address: email_verified must be true");
  }
  Json detail = Json::object({{"issuer", parsed.issuer()}});
  if (is_identity_name(claims.text("sub"))) detail.add("subject", claims.text("sub"));
  const std::string& alias = settings_.aliases.find(parsed.issuer())->second;
  return {.who = std::make_shared<Principal>(
              Principal{fmt::format("oidc:{}/{}", alias, name), Strength::kIssuerDeclared, std::move(detail)}),
          .expires_at = *parsed.time("exp")};
}

}  // namespace kslate
