#pragma once

#include "api/command.h"
#include "model/refusal.h"
#include "rules/situation.h"

namespace kslate {

/// What a write rests on.
struct Grounds {
  /// The declared premises, then the inferred ones.
  std::vector<Premise> premises;
  /// Whether some premise meets `premises: required`: it is not a fence, and was not read before the inference window.
  bool has_fresh_premise = false;
  /// The write is a labelled put, append or grant, and its label has no read of the record.
  bool lacks_read = false;
  /// The written field's version before the write.
  int64_t replaced_version = 0;
  /// The last part of the handle whose answer showed `replaced_version`; empty if there is no such handle.
  std::string written_on;
  /// The refusal to give if the gateway cannot tell what the author was shown.
  Check unknown;
};

/// The `reason` of a STALE_PREMISE for reads that are no longer kept.
inline constexpr std::string_view kForgottenReason = "forgotten";

Grounds grounds_of(const Command& command, const Situation& situation);

/// The record version that a checkpoint's author has read up to: that of its label's oldest read of a field that has
/// since changed, or else the current one.
int64_t record_version_read(const Situation& situation);

}  // namespace kslate
