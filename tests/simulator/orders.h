// What the simulated agents ask for, and the policy under which they do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/call.h"
#include "policy/policy.h"

namespace kslate::simulator {

inline constexpr int kIdentities = 5;
inline constexpr std::chrono::seconds kBackoff{1};
inline const std::string kAuditor = "apikey:auditor";

std::string identity_of(int64_t number);

/// What changes from one policy to the next. The model knows the class `jobs`. The class `notes` is there for the tree:
/// its records are redacted, deleted, and expire.
struct Policy {
  std::vector<PolicyClass> classes() const;

  /// The identity that may only read; empty if there is none.
  std::string benched;
  std::chrono::seconds lease{2};
  bool indexes_plans = false;
  bool archives_notes = false;
};

struct Seen {
  std::string record;
  std::string field;
  int64_t version = 0;
  bool is_fence = false;
};

/// One write to a job.
struct Step {
  enum Kind { kPut, kAppend, kClaim, kClaimNext, kRenew, kFinish, kFail, kGrant, kSpend, kRevoke };

  Kind kind = kPut;
  /// Empty in a `kClaimNext`.
  std::string record;
  std::string field;
  Json value;
  std::optional<int64_t> expected_version;
  std::vector<Seen> premises;
  /// Whom a grant is for.
  std::string to;
  /// How long a grant lasts, or how long a `kClaimNext` waits.
  int64_t seconds = 0;
};

/// A request with its own idempotency key. Several steps make a transaction.
struct Order {
  /// Each row's evidence is `NUMBER/STEP`, by which the referee finds its order.
  Call call(size_t number) const;

  std::string identity;
  std::string instance;
  std::vector<Step> steps;
};

}  // namespace kslate::simulator
