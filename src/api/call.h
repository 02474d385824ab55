#pragma once

#include <functional>

#include "api/operation.h"
#include "model/names.h"

namespace kslate {

/// What clients send and transports receive: an operation, with its members as JSON.
struct Call {
  Op op = nullptr;
  std::string class_name;
  std::string id;
  std::string field;
  /// The seq of a value request, as a path has it.
  std::string value_request;
  /// A write's body, or a read's query.
  Json members = Json::object();
  /// The label under which reads become premises. Users know it as a scope.
  std::string label;
  std::string idempotency_key;
  /// As the caller sent it. One that is not valid is ignored, as W3C's Trace Context asks.
  std::string traceparent;
  /// The call comes through MCP. Its answer must then fit a model's context, and may never reach the model.
  bool by_model = false;
  /// For clients: whether the answer is still wanted. Any thread may ask.
  std::function<bool()> is_wanted;

  std::string record() const { return record_name(class_name, id); }
  /// For transports whose requests are one object. Takes out of `members` the `record`, `field` and `request` that the
  /// operation has in its path. Throws MALFORMED.
  void take_path_from_members();
};

/// Makes a call of the operation on `record`, which is `CLASS/ID`.
Call call_on(Op operation, std::string_view record, std::string_view field = {});

/// A read's parameter as a URL carries it: a string as it is, and anything else as JSON.
inline std::string text_of_parameter(const Json& value) {
  return value.is_string() ? value.as_string() : compact(value);
}

}  // namespace kslate
