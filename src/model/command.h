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

/// Names what one answer showed of a record. See rules/handles.h.
struct Handle {
  std::string record;
  int64_t record_version = 0;
  /// Hex digits, each for four of the class's fields in order.
  std::string mask;
  std::string check;
  /// Tells this answer from others that showed the same.
  std::string nonce;
};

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
  std::vector<Handle> seen;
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
  /// It comes from a model, which may not have taken in all that it was sent.
  bool by_model = false;

  std::string role;
  std::optional<int64_t> record_version;

  std::optional<int64_t> target_seq;

  bool writes_field() const { return verb <= Verb::kRevoke; }
  bool names_field() const { return verb <= Verb::kRequest; }
  bool concerns_authority() const { return verb == Verb::kGrant || verb == Verb::kSpend || verb == Verb::kRevoke; }
  bool sets_value() const { return verb == Verb::kPut || verb == Verb::kAppend || verb == Verb::kGrant; }
  bool carries_value() const { return sets_value() || verb == Verb::kSpend || verb == Verb::kRequest; }
  bool is_own_action() const { return sets_value() || verb == Verb::kClaim; }
  /// Whether the field's demands for premises, a fence and a basis apply. Those of an authority are its grant's, and
  /// keeping a task or giving it up decides nothing.
  bool must_rest() const { return is_own_action() && !renew && (done || !releases()); }
  /// Whether what its author was shown becomes its premises. Stopping something, or saving context, never waits for
  /// that.
  bool infers() const { return carries_value() || verb == Verb::kDecline || done; }
  bool releases() const { return verb == Verb::kClaim && lease_seconds == 0; }
  /// The declared premises; empty if there are none.
  const std::vector<Premise>& premises() const {
    static const std::vector<Premise> none;
    return based_on ? *based_on : none;
  }
};

}  // namespace kslate
