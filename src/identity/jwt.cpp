#include "identity/jwt.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <cjose/cjose.h>
#include <fmt/format.h>
#include <openssl/err.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace kslate {
namespace {

constexpr size_t kTokenBytes = 16 << 10;
constexpr size_t kLeastRsaBits = 2048;
constexpr size_t kMostKeys = 100;
constexpr std::chrono::seconds kClockSkew{60};
constexpr double kLatestSeconds = 1e12;

struct Algorithm {
  std::string_view name;
  std::string_view key_type;
  std::string_view curve;
};

constexpr auto kAlgorithms = std::to_array<Algorithm>({
    {"RS256", "RSA"},
    {"RS384", "RSA"},
    {"RS512", "RSA"},
    {"PS256", "RSA"},
    {"PS384", "RSA"},
    {"PS512", "RSA"},
    {"ES256", "EC", "P-256"},
    {"ES384", "EC", "P-384"},
    {"ES512", "EC", "P-521"},
});

const Algorithm* algorithm_of(const Jwt& token) {
  const auto* found = std::ranges::find(kAlgorithms, token.header.text("alg"), &Algorithm::name);
  return found == kAlgorithms.end() ? nullptr : found;
}

/// Decodes one base64url part of a token; null unless it is a JSON object.
Json decoded_part(absl::string_view part) try {
  std::string text;
  Json value = absl::WebSafeBase64Unescape(part, &text) ? parse_json(text) : Json();
  return value.is_object() ? value : Json();
} catch (const JsonError&) {
  return {};
}

bool suits(const Json& key, const Jwt& token, const Algorithm& algorithm) {
  const auto agrees = [](std::string_view stated, std::string_view other) { return stated.empty() || stated == other; };
  return key.text("kty") == algorithm.key_type && key.text("crv") == algorithm.curve &&
         agrees(key.text("alg"), algorithm.name) && agrees(token.header.text("kid"), key.text("kid"));
}

}  // namespace

std::optional<Jwt> Jwt::parse(std::string_view token) {
  if (token.size() > kTokenBytes || std::ranges::count(token, '.') != 2) return std::nullopt;
  const std::vector<absl::string_view> parts = absl::StrSplit(absl::string_view(token.data(), token.size()), '.');
  Jwt parsed{decoded_part(parts[0]), decoded_part(parts[1])};
  if (parsed.header.is_null() || parsed.claims.is_null()) return std::nullopt;
  return parsed;
}

std::optional<Timestamp> Jwt::time(std::string_view claim) const {
  const Json* value = claims.find(claim);
  if (value == nullptr || !value->is_number()) return std::nullopt;
  const std::chrono::duration<double> seconds(std::clamp(value->as_double(), 0.0, kLatestSeconds));
  return Timestamp(std::chrono::duration_cast<Duration>(seconds));
}

std::string Jwt::claims_fault(const std::vector<std::string>& audiences, Timestamp now) const {
  const Json* stated = claims.find("aud");
  const auto is_stated = [&](const std::string& audience) {
    return stated->is_array() ? std::ranges::count(stated->as_array(), Json(audience)) > 0 : *stated == Json(audience);
  };
  if (stated == nullptr || std::ranges::none_of(audiences, is_stated)) {
    return fmt::format("the token's audience is not {}", fmt::join(audiences, " or "));
  }
  const auto expiry = time("exp");
  if (!expiry) return "the token has no expiry";
  if (now >= *expiry) return "the token expired at " + format_time(*expiry);
  if (claims.find("nbf") != nullptr && time("nbf").value_or(Timestamp::max()) > now + kClockSkew) {
    return "the token is not valid yet";
  }
  return "";
}

std::string Jwt::header_fault() const {
  if (algorithm_of(*this) == nullptr) {
    return fmt::format("the token's algorithm {} is not accepted; sign with RSA or ECDSA",
                       in_quotes(header.text("alg")));
  }
  return header.find("crit") == nullptr ? "" : "the token has critical extensions, and none is supported";
}

KeySet::KeySet(const Json& document) {
  for (const Json& key : document.at("keys").as_array()) {
    const bool is_rsa = key.text("kty") == "RSA";
    if ((!is_rsa && key.text("kty") != "EC") || key.text("use") == "enc" || keys_.size() == kMostKeys) continue;
    const std::string text = compact(key);
    const std::shared_ptr<cjose_jwk_t> imported(cjose_jwk_import(text.data(), text.size(), nullptr), cjose_jwk_release);
    if (imported && (!is_rsa || cjose_jwk_get_keysize(imported.get(), nullptr) >= kLeastRsaBits)) {
      keys_.push_back({key, imported});
    }
  }
  ERR_clear_error();
}

bool KeySet::has_key(std::string_view key_id) const {
  return std::ranges::any_of(keys_, [&](const Key& key) { return key.published.text("kid") == key_id; });
}

bool KeySet::verifies(std::string_view token, const Jwt& parsed) const {
  const Algorithm* algorithm = algorithm_of(parsed);
  const bool verified = algorithm != nullptr && std::ranges::any_of(keys_, [&](const Key& key) {
                          if (!suits(key.published, parsed, *algorithm)) return false;
                          const std::unique_ptr<cjose_jws_t, decltype(&cjose_jws_release)> signature(
                              cjose_jws_import(token.data(), token.size(), nullptr), cjose_jws_release);
                          return signature && cjose_jws_verify(signature.get(), key.imported.get(), nullptr);
                        });
  // An error left on this thread's queue would be taken for a TLS connection's.
  ERR_clear_error();
  return verified;
}

}  // namespace kslate
