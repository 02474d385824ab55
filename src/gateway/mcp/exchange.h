#pragma once

#include "api/reply.h"
#include "gateway/mcp/arguments.h"
#include "gateway/mcp/rpc_exchange.h"

namespace kslate::mcp {

/// The tools that each stand for one operation.
const Toolset& general_tools();

/// An exchange that offers the general tools, and hands over the calls that they stand for.
class Exchange : public RpcExchange {
 public:
  Exchange(std::string_view text, std::optional<Headers> headers, IsVersioned is_versioned)
      : RpcExchange(text, std::move(headers), general_tools()), is_versioned_(std::move(is_versioned)) {}

  std::optional<Call> next_call();
  /// Takes the reply to the last call.
  void answer(Reply reply);

 private:
  IsVersioned is_versioned_;
  /// The operation of the last call.
  Op op_{};
};

}  // namespace kslate::mcp
