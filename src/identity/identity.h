#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "model/principal.h"
#include "model/refusal.h"

namespace kslate {

/// What a connection presented.
struct Credential {
  std::string_view bearer_token;
  /// The TLS peer's certificates as PEM, its own first. The handshake has shown only that it holds that one's key.
  std::string_view peer_chain;
};

/// What a provider makes of a credential. With no `who` and no `failure`, it declines.
struct Verdict {
  PrincipalPtr who;
  /// For the caller; empty if the credential is not of the provider's kind.
  std::string reason;
  /// The provider could not tell.
  std::optional<Code> failure;
  Timestamp expires_at = Timestamp::max();
};

inline Verdict declined(std::string reason) { return {.reason = std::move(reason)}; }

/// Called from any thread. Neither function blocks.
class IdentityProvider {
 public:
  using Done = std::function<void(const Verdict&)>;

  virtual ~IdentityProvider() = default;
  /// Nothing if another server must be asked.
  virtual std::optional<Verdict> identify(const Credential& credential) = 0;
  /// Asks about a token for which `identify` gave nothing. `done` is called once, on any thread, and before the
  /// provider's destruction ends.
  virtual void look_up(const std::string& /*token*/, Done done) { std::exchange(done, {})({}); }
};

/// Whether a provider's word can be part of an identity.
bool is_identity_name(std::string_view name);

}  // namespace kslate
