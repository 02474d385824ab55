#include "gateway/mcp/exchange.h"

#include "gateway/mcp/results.h"

namespace kslate::mcp {

const Toolset& general_tools() {
  static const Toolset tools{tool_names(), describe_tools, instructions()};
  return tools;
}

std::optional<Call> Exchange::next_call() {
  while (const std::optional<ToolCall> asked = next_tool_call()) {
    const Tool& tool = *find_tool(asked->name);
    op_ = tool.operation;
    try {
      Call call = call_of(tool, asked->arguments, is_versioned_);
      call.traceparent = asked->traceparent;
      return call;
    } catch (const Refusal& refusal) {
      answer(reply_of(refusal));
    }
  }
  return std::nullopt;
}

void Exchange::answer(Reply reply) { succeed(result_of(std::move(reply), op_)); }

}  // namespace kslate::mcp
