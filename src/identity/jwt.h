#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "json/json.h"

struct _cjose_jwk_int;  // NOLINT(bugprone-reserved-identifier): cjose's name.

namespace kslate {

/// What a JSON Web Token says of itself. None of it is to be believed until its signature is checked.
struct Jwt {
  Json header;
  Json claims;

  /// Parses a token; nothing if it is not a JWT.
  static std::optional<Jwt> parse(std::string_view token);

  /// The issuer's URL. Google's tokens may name it without the scheme.
  std::string_view issuer() const {
    return claims.text("iss") == "accounts.google.com" ? "https://accounts.google.com" : claims.text("iss");
  }

  std::optional<Timestamp> time(std::string_view claim) const;
  /// Why the token is not valid for any of these audiences at this time; empty if it is.
  std::string claims_fault(const std::vector<std::string>& audiences, Timestamp now) const;
  /// Why the header rules out checking the token with a public key; empty if it does not.
  std::string header_fault() const;
};

/// An issuer's public keys for signatures.
class KeySet {
 public:
  /// Skips keys that are weak, of unknown kinds or for other uses. Throws JsonError if the document is no key set.
  explicit KeySet(const Json& document);

  bool has_key(std::string_view key_id) const;
  bool verifies(std::string_view token, const Jwt& parsed) const;
  size_t size() const { return keys_.size(); }

 private:
  struct Key {
    Json published;
    std::shared_ptr<const _cjose_jwk_int> imported;
  };
  std::vector<Key> keys_;
};

}  // namespace kslate
