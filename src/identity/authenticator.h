#pragma once

#include <vector>

#include "identity/identity.h"

namespace kslate {

/// Identifies callers by the first provider that accepts their credential. Any thread may call it, and it never blocks.
class Authenticator {
 public:
  /// Receives the caller's principal, or else the refusal.
  using Done = std::function<void(PrincipalPtr, const Refusal*)>;

  explicit Authenticator(std::vector<std::shared_ptr<IdentityProvider>> providers) : providers_(std::move(providers)) {}
  ~Authenticator();

  /// The caller's principal; null if another server must be asked. Throws UNAUTHENTICATED if every provider declines.
  PrincipalPtr identify_at_once(const Credential& credential) const;
  /// Identifies the caller, asking other servers if need be. `done` is called once, on any thread.
  void identify(const Credential& credential, Done done) const;
  /// Tells `done` why the credential no longer names `who`, or null if it does.
  void recheck(const Credential& credential, const Principal& who, std::function<void(const Refusal*)> done) const;

 private:
  struct Inquiry;
  void pursue(const std::shared_ptr<Inquiry>& inquiry) const;

  std::vector<std::shared_ptr<IdentityProvider>> providers_;
};

}  // namespace kslate
