#pragma once

#include <vector>

#include "identity/identity.h"

namespace kslate {

/// Names callers: the first provider that accepts one does. Any thread may call it, and it never blocks.
class Authenticator {
 public:
  /// Gets the caller, or else why there is none.
  using Done = std::function<void(PrincipalPtr, const Refusal*)>;

  explicit Authenticator(std::vector<std::shared_ptr<IdentityProvider>> providers) : providers_(std::move(providers)) {}
  ~Authenticator();

  /// Null if another server must be asked. Throws UNAUTHENTICATED if every provider declines.
  PrincipalPtr identify_at_once(const Credential& credential) const;
  /// `done` is called once, on any thread.
  void identify(const Credential& credential, Done done) const;
  /// Tells `done` why the credential no longer names `who`, or null if it does.
  void recheck(const Credential& credential, const Principal& who, std::function<void(const Refusal*)> done) const;

 private:
  struct Inquiry;
  void pursue(const std::shared_ptr<Inquiry>& inquiry) const;

  std::vector<std::shared_ptr<IdentityProvider>> providers_;
};

}  // namespace kslate
