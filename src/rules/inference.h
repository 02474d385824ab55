#pragma once

#include "api/command.h"
#include "model/refusal.h"
#include "rules/situation.h"

namespace kslate {

/// What a write rests on.
struct Grounds {
  /// The declared premises, then the inferred ones.
  std::vector<Premise> premises;
  /// Whether one of them meets `premises: required`: it is no fence, and was not read before the inference window.
  bool has_fresh_premise = false;
  /// A labelled put, append or grant found no read of its record.
  bool lacks_read = false;
  /// The written field's version before the write.
  int64_t replaced_version = 0;
  /// The end of a handle that vouches for `replaced_version`; empty if none does.
  std::string written_on;
  /// Set if the gateway cannot tell what the author was shown.
  Check unknown;
};

/// The `reason` of a STALE_PREMISE for reads that are no longer kept.
inline constexpr std::string_view kForgottenReason = "forgotten";

Grounds grounds_of(const Command& command, const Situation& situation);

/// How far a checkpoint's author had read: up to the first change that its label has not been shown.
int64_t record_version_read(const Situation& situation);

}  // namespace kslate
