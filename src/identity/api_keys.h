#pragma once

#include <string>
#include <unordered_map>

#include "base/guarded.h"
#include "identity/identity.h"
#include "policy/node.h"

namespace kslate {

/// Identifies the bearer of a listed token as `apikey:NAME`. For a key with `agents: true`, the bearer of `TOKEN/AGENT`
/// is `apikey:NAME/AGENT`.
class ApiKeys final : public IdentityProvider {
 public:
  /// Replaces the keys and returns how many there are. A ConfigError leaves the old ones, and quotes no token.
  size_t load(const std::vector<SourceFile>& files);
  std::optional<Verdict> identify(const Credential& credential) override;

 private:
  struct Key {
    PrincipalPtr who;
    bool names_agents = false;
  };
  // Only hashes are compared, so a lookup's timing says nothing about a token.
  using ByHash = std::unordered_map<std::string, Key>;
  Guarded<std::shared_ptr<const ByHash>> keys_;
};

/// Why `name` cannot name a key; empty if it can.
std::string_view key_name_fault(std::string_view name);

}  // namespace kslate
