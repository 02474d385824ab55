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
  /// The TLS peer's certificates as PEM, its own first. The handshake has proved only that the peer has the first one's
  /// key.
  std::string_view peer_chain;
};

/// What a provider makes of a credential. With no `who` and no `failure`, it declines.
struct Verdict {
  PrincipalPtr who;
  /// Why the provider declined, for the caller; empty if the credential is not of the provider's kind.
  std::string reason;
  /// Set if the provider could not reach a verdict.
  std::optional<Code> failure;
  Timestamp expires_at = Timestamp::max();
};

inline Verdict declined(std::string reason) { return {.reason = std::move(reason)}; }

/// Identifies callers by one kind of credential. Any thread may call it, and neither method blocks.
class IdentityProvider {
 public:
  using Done = std::function<void(const Verdict&)>;

  virtual ~IdentityProvider() = default;
  /// The verdict on a credential; nothing if another server must be asked, through `look_up`.
  virtual std::optional<Verdict> identify(const Credential& credential) = 0;
  /// Asks about a token for which `identify` gave nothing. `done` is called once, on any thread, and before the
  /// provider's destruction ends.
  virtual void look_up(const std::string& /*token*/, Done done) { std::exchange(done, {})({}); }
};

/// Whether a name from a provider can be part of an identity.
bool is_identity_name(std::string_view name);

}  // namespace kslate
