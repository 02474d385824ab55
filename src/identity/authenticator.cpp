#include "identity/authenticator.h"

#include <fmt/format.h>

namespace kslate {
namespace {

using Reasons = std::vector<std::string>;

/// Whether the verdict ends the search. A provider's failure does, or an outage could give the caller another identity.
bool settles(const Verdict& verdict, Reasons& reasons) {
  if (verdict.who || verdict.failure) return true;
  if (!verdict.reason.empty()) reasons.push_back(verdict.reason);
  return false;
}

Refusal nobody(std::string_view token, const Reasons& reasons) {
  if (!reasons.empty()) return {Code::kUnauthenticated, fmt::format("{}", fmt::join(reasons, "; "))};
  return {Code::kUnauthenticated, token.empty() ? "send a credential, as the header `Authorization: Bearer TOKEN`"
                                                : "the token is not known here; check it against the gateway's keys"};
}

}  // namespace

struct Authenticator::Inquiry {
  std::string token;
  std::string peer_chain;
  Done done;
  size_t next_provider = 0;
  Reasons reasons;

  bool ends_with(const Verdict& verdict) {
    if (!settles(verdict, reasons)) return false;
    if (verdict.who) {
      done(verdict.who, nullptr);
    } else {
      refuse({*verdict.failure, verdict.reason});
    }
    return true;
  }
  void refuse(const Refusal& refusal) const { done(nullptr, &refusal); }
};

// Providers are destroyed in order, since a provider's last answers pass their inquiries on to the later providers.
Authenticator::~Authenticator() {
  for (auto& provider : providers_) provider.reset();
}

PrincipalPtr Authenticator::identify_at_once(const Credential& credential) const {
  if (providers_.empty()) throw Refusal(Code::kNotFound, "this is a worker, which serves only probes and metrics");
  Reasons reasons;
  for (const auto& provider : providers_) {
    std::optional<Verdict> verdict = provider->identify(credential);
    if (!verdict) return nullptr;
    if (!settles(*verdict, reasons)) continue;
    if (verdict->failure) throw Refusal(*verdict->failure, verdict->reason);
    return std::move(verdict->who);
  }
  throw nobody(credential.bearer_token, reasons);
}

void Authenticator::identify(const Credential& credential, Done done) const {
  pursue(std::make_shared<Inquiry>(
      Inquiry{std::string(credential.bearer_token), std::string(credential.peer_chain), std::move(done)}));
}

void Authenticator::pursue(const std::shared_ptr<Inquiry>& inquiry) const {
  while (inquiry->next_provider < providers_.size()) {
    IdentityProvider& provider = *providers_[inquiry->next_provider++];
    const std::optional<Verdict> verdict = provider.identify({inquiry->token, inquiry->peer_chain});
    if (!verdict) {
      return provider.look_up(inquiry->token, [this, inquiry](const Verdict& found) {
        if (!inquiry->ends_with(found)) pursue(inquiry);
      });
    }
    if (inquiry->ends_with(*verdict)) return;
  }
  inquiry->refuse(nobody(inquiry->token, inquiry->reasons));
}

void Authenticator::recheck(const Credential& credential, const Principal& who,
                            std::function<void(const Refusal*)> done) const {
  identify(credential,
           [name = who.identity, done = std::move(done)](const PrincipalPtr& found, const Refusal* refusal) {
             static const Refusal renamed(Code::kUnauthenticated, "the credential now names another identity");
             done(found && found->identity != name ? &renamed : refusal);
           });
}

}  // namespace kslate
