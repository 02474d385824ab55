#pragma once

#include <atomic>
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

 private:
  struct Inquiry;
  void pursue(const std::shared_ptr<Inquiry>& inquiry) const;

  std::vector<std::shared_ptr<IdentityProvider>> providers_;
};

/// Tells a call that waits whether its credential still names the same caller. For one thread at a time.
class Recheck {
 public:
  /// If another server must be asked, this answers as before, and a later check gives that server's answer.
  bool holds(const Authenticator& authenticator, const Credential& credential, const Principal& who);

 private:
  enum State { kHolds, kAsking, kEnded };
  std::shared_ptr<std::atomic<State>> state_;
};

}  // namespace kslate
