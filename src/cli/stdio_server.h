// MCP on standard input and output.
#pragma once

#include <functional>
#include <memory>

#include "gateway/mcp/rpc_exchange.h"
#include "model/refusal.h"
#include "server/signals.h"

namespace kslate::cli {

/// One message, and the calls that it asks for.
class McpJob {
 public:
  virtual ~McpJob() = default;

  virtual const mcp::RpcExchange& exchange() const = 0;
  /// Whether its first call may wait for something to happen.
  virtual bool may_wait() const = 0;
  /// Answers its first call without making it.
  virtual void refuse(const Refusal& refusal) = 0;
  /// Makes the calls that are left. It must not throw.
  virtual void finish(const std::function<bool()>& is_wanted) = 0;
};

using McpJobs = std::function<std::unique_ptr<McpJob>(std::string_view line)>;

/// Takes messages in order, until the input ends or the process is asked to stop. Only the calls that may wait are
/// answered out of turn.
void serve_stdio(const server::Signals& signals, const McpJobs& job_for);

}  // namespace kslate::cli
