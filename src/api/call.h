#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "api/operations.h"
#include "model/refusal.h"

namespace kslate {

/// With the value `model`, this HTTP header sets `Call::by_model`.
inline constexpr std::string_view kCallerHeader = "X-Kslate-Caller";
inline constexpr std::string_view kModelCaller = "model";

/// A request, free of its transport.
struct Call {
  Op op = Op::kWhoami;
  std::string class_name;
  std::string id;
  std::string field;
  /// A request's seq, as the path has it.
  std::string request;
  std::map<std::string, std::string, std::less<>> query;
  std::string body;
  /// The label under which reads become premises.
  std::string scope;
  std::string idempotency_key;
  /// It comes through MCP. The answer must then fit a model's context, and may never reach the model.
  bool by_model = false;
  /// A page ends with the row that takes it past this.
  size_t page_bytes = 4 << 20;
  /// Whether the caller is still connected. Calls that wait ask, from any thread.
  std::function<bool()> caller_remains = [] { return true; };
  /// Told, on any thread, why a wait must end; null if it need not.
  using Rechecked = std::function<void(const Refusal*)>;
  /// Finds out whether the caller's credential still holds.
  std::function<void(Rechecked)> recheck = [](const Rechecked& done) { done(nullptr); };

  std::string record() const { return record_name(class_name, id); }
  /// For transports whose requests are one object. Moves its `record`, `field` and `request` here, if HTTP has them in
  /// the path. Throws MALFORMED.
  void take_path(Json& members);
  /// Makes the rest of such a request the body of a write, or the query of a read.
  void set_members(const Json& members);
  /// Empty if it was not given.
  std::string parameter(std::string_view name) const;
  /// Throws MALFORMED unless it is absent, or a whole number of at least `least`.
  std::optional<int64_t> number(std::string_view name, int64_t least) const;
  /// Throws MALFORMED.
  int64_t request_seq() const;
  /// The rows that a page may hold.
  int64_t page_size() const;
};

/// `record` is `CLASS/ID`.
Call call_on(Op op, std::string_view record, std::string_view field = {});

struct Reply;
using Deliver = std::function<void(Reply)>;
/// Asks for the next piece of a long answer. That comes once, on any thread, as a Reply whose body is the piece's text,
/// or null at the end; or as a refusal.
using Stream = std::function<void(Deliver)>;

struct Reply {
  int status = 200;
  Json body;
  /// If set, the answer is this and not `body`.
  Stream stream;

  bool refused() const { return status >= 400; }
};

Reply reply_of(const Refusal& refusal);

}  // namespace kslate
