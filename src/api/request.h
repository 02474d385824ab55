#pragma once

#include "api/call.h"
#include "model/refusal.h"

namespace kslate {

/// What a request's path names. Parts that the operation does not have are empty.
struct Target {
  std::string class_name;
  std::string id;
  std::string field;
  /// The seq of a value request.
  std::optional<int64_t> value_request;

  std::string record() const { return record_name(class_name, id); }
};

/// A decoded call, which is what the engine takes.
struct Request {
  Op op = nullptr;
  Target target;
  /// The operation's typed request; empty if there is a fault.
  std::any typed;
  /// Why it could not be decoded. The engine reports this only after the refusals that outrank it.
  Check fault;

  std::string label;
  std::string idempotency_key;
  /// Valid, or empty.
  std::string traceparent;
  /// A hash that is equal for equal calls. Set only if there is an idempotency key.
  std::string digest;
  bool by_model = false;
  /// For a model: which piece of a cut member it wants, as named by an earlier answer to the same read.
  std::string part;

  /// The typed request. Throws `fault` if it is set.
  template <class Typed>
  Typed& as() {
    if (fault) throw Refusal(*fault);
    return std::any_cast<Typed&>(typed);
  }
};

/// Decodes a call. A decoding error becomes the request's `fault`, unless the transport has already passed one in.
Request decode(Call call, Check fault = {});

/// Checks text that a caller chose as a name for something; `what` names it in the message. Throws MALFORMED or
/// TOO_LARGE, as `check_id` does.
void check_short_text(std::string_view what, std::string_view text);
void check_id(std::string_view id);

Refusal unknown_parameter(Op operation, std::string_view name);

}  // namespace kslate
