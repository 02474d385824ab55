#include "gateway/mcp/rpc_exchange.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/version.h"

#include "model/limits.h"

namespace kslate::mcp {
namespace {

constexpr std::string_view kStateless = "2026-07-28";
constexpr std::string_view kNewestWithHandshake = "2025-11-25";
constexpr std::string_view kWithBatches = "2025-03-26";
constexpr size_t kBatchMessages = 16;
/// The tools change only with the binary.
constexpr int kCacheMilliseconds = 300'000;

constexpr std::string_view kVersionKey = "io.modelcontextprotocol/protocolVersion";
constexpr std::string_view kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
constexpr std::string_view kServerKey = "io.modelcontextprotocol/serverInfo";

enum RpcCode {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kUnknownMethod = -32601,
  kInvalidParams = -32602,
  kHeaderMismatch = -32020,
  kUnsupportedVersion = -32022,
};

struct RpcError : std::runtime_error {
  RpcError(int status, RpcCode rpc_code, const std::string& message, Json more = {})
      : runtime_error(message), http_status(status), code(rpc_code), data(std::move(more)) {}

  Json response(const Json& id) const {
    Json error = Json::object({{"code", int{code}}, {"message", what()}});
    if (!data.is_null()) error.add("data", data);
    return Json::object({{"jsonrpc", "2.0"}, {"id", id}, {"error", error}});
  }

  int http_status;
  RpcCode code;
  Json data;
};

Json::Array revisions() { return {kStateless, kNewestWithHandshake, "2025-06-18", kWithBatches}; }

bool is_supported(std::string_view version) { return std::ranges::count(revisions(), Json(version)) > 0; }

void check_supported(std::string_view version) {
  if (is_supported(version)) return;
  throw RpcError(400, kUnsupportedVersion, "this protocol version is not supported",
                 Json::object({{"supported", revisions()}, {"requested", printable(version)}}));
}

void check_header(std::string_view name, std::string_view sent, std::string_view in_body) {
  if (sent.empty() || sent != in_body)
    throw RpcError(400, kHeaderMismatch, fmt::format("the {} header must be {}", name, in_quotes(in_body)));
}

std::string decoded(const std::string& header) {
  constexpr std::string_view kOpening = "=?base64?";
  std::string plain;
  const bool encoded =
      header.starts_with(kOpening) && header.ends_with("?=") &&
      absl::Base64Unescape(header.substr(kOpening.size(), header.size() - kOpening.size() - 2), &plain);
  return encoded ? plain : header;
}

const Json& object_in(const Json& parent, std::string_view name) {
  static const Json empty = Json::object();
  const Json* found = parent.find(name);
  return found == nullptr || found->is_null() ? empty : *found;
}

Json server_info() { return Json::object({{"name", "kslate"}, {"version", product_version()}}); }

Json introduction(const Toolset& tools) {
  return Json::object(
      {{"capabilities", Json::object({{"tools", Json::object()}})}, {"instructions", tools.instructions}});
}

/// The result of any method but `tools/call`.
Json plain_result(const Toolset& tools, std::string_view method, const Json& params, bool stateless) {
  const auto cacheable = [&](Json result) {
    return stateless ? result.add("ttlMs", kCacheMilliseconds).add("cacheScope", "public") : result;
  };
  if (method == "tools/list") return cacheable(Json::object({{"tools", tools.describe()}}));
  if (stateless && method == "server/discover")
    return cacheable(introduction(tools).add("supportedVersions", revisions()));
  if (!stateless && method == "ping") return Json::object();
  if (!stateless && method == "initialize") {
    const std::string_view asked = params.text("protocolVersion");
    return introduction(tools)
        .add("protocolVersion", asked != kStateless && is_supported(asked) ? asked : kNewestWithHandshake)
        .add("serverInfo", server_info());
  }
  // To an older client, 404 would mean that its session has ended.
  throw RpcError(stateless ? 404 : 200, kUnknownMethod, "there is no method " + in_quotes(method));
}

}  // namespace

RpcExchange::RpcExchange(std::string_view text, std::optional<Headers> headers, const Toolset& tools)
    : headers_(std::move(headers)), tools_(tools) {
  try {
    read(text);
  } catch (const RpcError& error) {
    http_status_ = error.http_status;
    responses_.push_back(error.response({}));
  }
}

void RpcExchange::read(std::string_view text) {
  if (text.size() > limits::kBodyBytes)
    throw RpcError(413, kInvalidRequest, fmt::format("the message is longer than {} bytes", limits::kBodyBytes));
  Json parsed;
  try {
    parsed = parse_json(without_bom(text));
  } catch (const JsonError& error) {
    throw RpcError(400, kParseError, fmt::format("the message is not valid JSON: {}", error.what()));
  }
  if (!parsed.is_array()) return messages_.push_back(std::move(parsed));
  const bool allowed = !headers_ || headers_->version.empty() || headers_->version == kWithBatches;
  if (!allowed || parsed.as_array().empty() || parsed.as_array().size() > kBatchMessages) {
    throw RpcError(400, kInvalidRequest,
                   fmt::format("only {} has batches, of 1 to {} messages", kWithBatches, kBatchMessages));
  }
  is_batch_ = true;
  messages_ = std::move(parsed.as_array());
}

std::optional<ToolCall> RpcExchange::next_tool_call() {
  while (next_ < messages_.size()) {
    try {
      if (auto call = handle(messages_[next_++])) return call;
    } catch (const RpcError& error) {
      if (!is_batch_) http_status_ = error.http_status;
      responses_.push_back(error.response(id_));
    }
  }
  return std::nullopt;
}

std::optional<ToolCall> RpcExchange::handle(const Json& message) {
  const Json* id = message.find("id");
  id_ = id != nullptr && (id->is_string() || id->is_number()) ? *id : Json();
  if (message.find("result") != nullptr || message.find("error") != nullptr) return std::nullopt;
  const std::string_view method = message.text("method");
  if (message.text("jsonrpc") != "2.0" || method.empty() || (id != nullptr && id_.is_null())) {
    throw RpcError(400, kInvalidRequest,
                   "a message needs jsonrpc \"2.0\", a method and, if it has an id, a text or a number");
  }
  const Json& params = object_in(message, "params");
  if (id == nullptr) {
    if (method == "notifications/cancelled") cancelled_.push_back(object_in(params, "requestId"));
    return std::nullopt;
  }
  stateless_ = check_revision(method, params);
  if (method == "tools/call") return call_tool(params);
  succeed(plain_result(tools_, method, params, stateless_));
  return std::nullopt;
}

bool RpcExchange::check_revision(std::string_view method, const Json& params) const {
  const Json& meta = object_in(params, "_meta");
  const std::string_view sent = headers_ ? std::string_view(headers_->version) : "";
  if (meta.find(kVersionKey) == nullptr && sent != kStateless && method != "server/discover") {
    if (!sent.empty() && method != "initialize") check_supported(sent);
    return false;
  }
  const std::string_view version = meta.text(kVersionKey);
  if (!version.empty()) {
    if (headers_) check_header("MCP-Protocol-Version", sent, version);
    check_supported(version);
  }
  if (version.empty() || meta.find(kCapabilitiesKey) == nullptr) {
    throw RpcError(400, kInvalidParams, fmt::format("params._meta needs {} and {}", kVersionKey, kCapabilitiesKey));
  }
  if (headers_) check_header("Mcp-Method", headers_->method, method);
  if (headers_ && method == "tools/call") check_header("Mcp-Name", decoded(headers_->name), params.text("name"));
  return true;
}

std::optional<ToolCall> RpcExchange::call_tool(const Json& params) const {
  const std::string name(params.text("name"));
  if (std::ranges::count(tools_.names, name) > 0)
    return ToolCall{name, object_in(params, "arguments"),
                    std::string(object_in(params, "_meta").text("traceparent").substr(0, limits::kShortTextBytes))};
  throw RpcError(200, kInvalidParams,
                 fmt::format("there is no tool {}; the tools are: {}", in_quotes(name), some_of(tools_.names)));
}

void RpcExchange::succeed(Json result) {
  if (stateless_) result.add("resultType", "complete").add("_meta", Json::object().add(kServerKey, server_info()));
  responses_.push_back(Json::object({{"jsonrpc", "2.0"}, {"id", id_}, {"result", std::move(result)}}));
}

int RpcExchange::http_status() const { return responses_.empty() ? 202 : http_status_; }

Json RpcExchange::body() const {
  if (responses_.empty()) return {};
  return is_batch_ ? Json(responses_) : responses_.front();
}

}  // namespace kslate::mcp
