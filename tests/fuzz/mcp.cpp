#include "gateway.h"
#include "gateway/mcp/exchange.h"
#include "target.h"

namespace kslate::fuzz {

/// Each line is a message, as on stdio. Whatever it holds, the answer must be JSON.
void try_input(std::string_view input) {
  for (const std::string& line : lines_of(input)) {
    mcp::Exchange exchange(line, std::nullopt, [](const Call& call) { return call.field == "plan"; });
    while (auto call = exchange.next_call()) exchange.answer(run_checked(decode(std::move(*call))));
    parse_json(compact(exchange.body()));
  }
}

}  // namespace kslate::fuzz
