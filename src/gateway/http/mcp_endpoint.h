#pragma once

#include <atomic>
#include <map>

#include "base/mutex.h"
#include "gateway/http/responses.h"
#include "gateway/mcp/exchange.h"

// What Streamable HTTP adds to MCP's messages.

namespace kslate::http {

inline constexpr std::string_view kMcpPath = "/mcp";

/// The label of MCP calls that name none, so that an agent on default settings has premises too.
inline constexpr std::string_view kDefaultMcpLabel = "mcp";

/// The tool calls under way, so that `notifications/cancelled`, which comes on another connection, can end a wait. Any
/// thread may call it.
class McpCalls {
 public:
  /// Registers a call for this object's lifetime.
  class Listed {
   public:
    /// `caller` keeps apart the clients that choose their request ids independently.
    Listed(McpCalls& calls, const std::string& caller, const Json& request_id, const Call& call);
    Listed(const Listed&) = delete;
    Listed& operator=(const Listed&) = delete;
    ~Listed();

    bool is_cancelled() const { return cancelled_; }

   private:
    friend class McpCalls;

    McpCalls& calls_;
    std::string record_;
    std::atomic<bool> cancelled_ = false;
    std::multimap<std::string, Listed*>::iterator place_;
  };

  void cancel(const std::string& caller, const Json& request_id, Wakeups& wakeups);

 private:
  Mutex mutex_;
  std::multimap<std::string, Listed*> by_request_ ABSL_GUARDED_BY(mutex_);
};

/// The response to an HTTP request that carries no MCP message, or whose origin is not allowed; nothing for any other.
std::optional<Response> screen_mcp(std::string_view method, std::string_view origin,
                                   const std::vector<std::string>& allowed_origins);

/// An `IsVersioned` that looks fields up in the engine's classes.
mcp::IsVersioned versioned_in(Engine& engine);

Response mcp_response(const mcp::Exchange& exchange);

/// Lets a page of an origin that `screen_mcp` has passed read the response.
Response readable_by(std::string_view origin, Response response);

}  // namespace kslate::http
