#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/names.h"
#include "model/row.h"

namespace kslate {

enum class Verb { kPut, kAppend, kClaim, kGrant, kSpend, kRevoke, kRequest, kDecline, kCheckpoint, kRedact };
inline constexpr Spellings<Verb, 10> kVerbs{{ops::kPut, ops::kAppend, ops::kClaim, ops::kGrant, ops::kSpend,
                                             ops::kRevoke, ops::kRequest, ops::kDecline, ops::kCheckpoint,
                                             ops::kRedact}};

/// One write, as its caller asked for it.
struct Command {
  Verb verb = Verb::kPut;
  std::string record;
  std::string field;

  /// The value, or a checkpoint's document.
  std::optional<Json> value;
  std::optional<std::string> evidence;
  std::optional<Json> invocation;
  std::optional<std::vector<Premise>> based_on;
  std::optional<int64_t> expected_version;
  std::string epoch;
  std::vector<Citation> cites;
  std::vector<Citation> basis;
  /// The seq of the request that it accepts or declines.
  std::optional<int64_t> answers;

  std::string to;
  std::optional<int64_t> expires_seconds;

  std::optional<int64_t> lease_seconds;
  bool renew = false;
  bool done = false;
  std::string instance;
  /// A claim of whichever record a search finds, so `record` names only the class.
  bool takes_next = false;

  std::string role;
  std::optional<int64_t> record_version;

  std::optional<int64_t> target_seq;

  bool writes_field() const { return verb <= Verb::kRevoke; }
  bool names_field() const { return verb <= Verb::kRequest; }
  bool concerns_authority() const { return verb == Verb::kGrant || verb == Verb::kSpend || verb == Verb::kRevoke; }
  bool sets_value() const { return verb == Verb::kPut || verb == Verb::kAppend || verb == Verb::kGrant; }
  bool carries_value() const { return sets_value() || verb == Verb::kSpend || verb == Verb::kRequest; }
  /// Whether the field's demands for premises, a fence and a basis apply. Those of an authority are its grant's.
  bool must_rest() const { return sets_value() || verb == Verb::kClaim; }
  bool releases() const { return verb == Verb::kClaim && lease_seconds == 0; }
  /// The declared premises; empty if there are none.
  const std::vector<Premise>& premises() const {
    static const std::vector<Premise> none;
    return based_on ? *based_on : none;
  }
};

}  // namespace kslate
