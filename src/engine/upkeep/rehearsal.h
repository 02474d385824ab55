#pragma once

#include "policy/policy.h"
#include "store/store.h"

namespace kslate {

/// A past write that a policy would have judged otherwise.
struct Difference {
  std::string record;
  int64_t seq = 0;
  Timestamp at;
  std::string author;
  std::string op;
  std::string field;
  std::string was;
  /// An outcome, or PERMITTED for a write that lacked the rights, and whose value was therefore not kept.
  std::string would_be;
  std::string message;

  static void members(auto& self, auto&& visit) {
    visit("record", self.record);
    visit("seq", self.seq);
    visit("at", self.at);
    visit("author", self.author);
    visit("op", self.op);
    visit("field", self.field);
    visit("was", self.was);
    visit("would_be", self.would_be);
    visit("message", self.message);
  }
};

struct Rehearsed {
  int64_t writes = 0;
  /// The writes whose payload is gone, so that only their rights could be judged.
  int64_t by_rights_only = 0;
  /// The classes that the policy would remove.
  std::vector<std::string> removed;
};

/// Judges each stored write by the policy, against its record as that really stood then. Changes nothing. Throws
/// ConfigError if a gateway on this store would not load the policy.
Rehearsed rehearse(Store& store, const std::vector<PolicyClass>& policy,
                   const std::function<void(const Difference&)>& report);

}  // namespace kslate
