#pragma once

#include <optional>

#include "json/json.h"

namespace kslate::mcp {

/// The headers that Streamable HTTP adds to a message. Each is empty if it is absent.
struct Headers {
  std::string version;
  std::string method;
  std::string name;
};

/// The tools that a server offers.
struct Toolset {
  std::vector<std::string_view> names;
  /// Every tool with its schema.
  Json (*describe)() = nullptr;
  /// How to work with the tools, for a model's system prompt.
  std::string_view instructions;
};

/// A call of one of a Toolset's tools.
struct ToolCall {
  std::string name;
  Json arguments;
  std::string traceparent;
};

/// One JSON-RPC message or batch, of any supported revision, and its answer. Nothing outlives it, so there are no
/// sessions. The transport carries out each call that it hands over, until there is none left.
class RpcExchange {
 public:
  /// `headers` is absent on stdio.
  RpcExchange(std::string_view text, std::optional<Headers> headers, const Toolset& tools);

  std::optional<ToolCall> next_tool_call();
  /// Takes the result of the last call.
  void succeed(Json result);

  /// The id of the request that made the last call.
  const Json& request_id() const { return id_; }
  /// The ids of the requests that the client has called off.
  const Json::Array& cancelled() const { return cancelled_; }

  int http_status() const;
  /// The JSON-RPC response; null if the message needs no answer.
  Json body() const;

 private:
  void read(std::string_view text);
  std::optional<ToolCall> handle(const Json& message);
  /// Whether the request follows the stateless revision. Throws if it breaks that revision's rules.
  bool check_revision(std::string_view method, const Json& params) const;
  std::optional<ToolCall> call_tool(const Json& params) const;

  std::optional<Headers> headers_;
  const Toolset& tools_;
  bool is_batch_ = false;
  Json::Array messages_;
  size_t next_ = 0;
  Json id_;

  bool stateless_ = false;
  Json::Array cancelled_;
  Json::Array responses_;
  int http_status_ = 200;
};

}  // namespace kslate::mcp
