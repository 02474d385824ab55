#pragma once

#include "api/reply.h"
#include "gateway/mcp/arguments.h"

namespace kslate::mcp {

/// The headers that Streamable HTTP adds to a message. Each is empty if it is absent.
struct Headers {
  std::string version;
  std::string method;
  std::string name;
};

/// One JSON-RPC message or batch, of any supported revision, and its answer. Nothing outlives it, so there are no
/// sessions. The transport carries out each call that it hands over, until there is none left.
class Exchange {
 public:
  /// `headers` is absent on stdio.
  Exchange(std::string_view text, std::optional<Headers> headers, IsVersioned is_versioned);

  std::optional<Call> next_call();
  /// Takes the reply to the last call.
  void answer(Reply reply);

  /// The id of the request that made the last call.
  const Json& request_id() const { return id_; }
  /// The ids of the requests that the client has called off.
  const Json::Array& cancelled() const { return cancelled_; }

  int http_status() const;
  /// The JSON-RPC response; null if the message needs no answer.
  Json body() const;

 private:
  void read(std::string_view text);
  std::optional<Call> handle(const Json& message);
  /// Whether the request follows the stateless revision. Throws if it breaks that revision's rules.
  bool check_revision(std::string_view method, const Json& params) const;
  std::optional<Call> call_tool(const Json& params);
  void succeed(Json result);

  std::optional<Headers> headers_;
  IsVersioned is_versioned_;
  bool is_batch_ = false;
  Json::Array messages_;
  size_t next_ = 0;
  Json id_;
  /// The operation of the last call.
  Op op_{};
  bool stateless_ = false;
  Json::Array cancelled_;
  Json::Array responses_;
  int http_status_ = 200;
};

}  // namespace kslate::mcp
