#pragma once

#include <variant>

#include "model/refusal.h"
#include "model/row.h"

namespace kslate {

/// What a write does. Each action has its rules in rules/modes/, and its typed request in api/writes.h.
namespace action {

struct Put {};
struct Append {};

/// Takes a task, renews its lease, or releases it.
struct Claim {
  std::optional<int64_t> lease_seconds;
  bool renew = false;
  bool done = false;
  std::string instance;
  /// Set for `claim_next`: a search finds the record, so the command names only a class.
  bool takes_next = false;
  /// With a release: the attempt did not fail, and the task is offered again after this long.
  std::optional<int64_t> postpone_seconds;
  /// The payload's value is the error with which the attempt failed.
  bool has_error = false;

  bool releases() const { return lease_seconds == 0; }
  bool needs_the_task() const { return renew || releases(); }
};

/// What an operator does to a task, whoever holds it.
struct Cancel {};
struct Retry {};
struct ForceRelease {};

struct Grant {
  std::optional<std::string> to;
  std::optional<int64_t> expires_seconds;
};
struct Spend {};
struct Revoke {};

struct RequestValue {};
struct Decline {};

struct Checkpoint {
  std::string role;
  std::optional<int64_t> record_version;
};

struct Delete {};

struct Redact {
  std::optional<int64_t> seq;
};

}  // namespace action

using Action = std::variant<action::Put, action::Append, action::Claim, action::Grant, action::Spend, action::Revoke,
                            action::RequestValue, action::Decline, action::Checkpoint, action::Redact, action::Cancel,
                            action::Retry, action::ForceRelease, action::Delete>;

/// Names what one answer showed of a record. See rules/handles.h.
struct Handle {
  std::string record;
  int64_t record_version = 0;
  /// Which fields the answer showed, as a bit mask in hex: each digit covers four of the class's fields, in order.
  std::string mask;
  std::string check;
  /// Random digits that tell apart answers which showed the same fields and version.
  std::string nonce;
};

/// One write, less its payload.
struct Command {
  Action action;
  std::string record;
  /// Empty if the action names no field.
  std::string field;

  /// Nothing if the caller left it out, which differs from an empty list.
  std::optional<std::vector<Premise>> based_on;
  std::vector<Handle> seen;
  std::optional<int64_t> expected_version;
  std::string epoch;
  std::vector<Citation> cites;
  std::vector<Citation> basis;
  /// The seq of the value request that the write accepts or declines.
  std::optional<int64_t> answers;
  /// The write comes from a model, which may not have taken in every answer that was sent to it.
  bool by_model = false;
  std::string traceparent;

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(action);
  }
  template <class Kind>
  const Kind& as() const {
    return std::get<Kind>(action);
  }
  /// The declared premises; empty if there are none.
  const std::vector<Premise>& premises() const {
    static const std::vector<Premise> none;
    return based_on ? *based_on : none;
  }
};

struct Write {
  Command command;
  Payload payload;
  /// Why the write's members could not be decoded. The command then has only its action and what the path names.
  Check fault;
};

}  // namespace kslate
