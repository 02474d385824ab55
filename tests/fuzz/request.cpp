#include <absl/strings/str_split.h>

#include "gateway.h"
#include "rest/routes.h"
#include "target.h"

namespace kslate::fuzz {

/// Each line is `METHOD TARGET BODY`.
void try_input(std::string_view input) {
  for (const std::string& line : lines_of(input)) {
    std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(' ', 2));
    parts.resize(3);
    rest::Routed found;
    try {
      found = rest::route(operations(), parts[0], parts[1]);
    } catch (const Refusal& refusal) {
      parse_json(compact(refusal.body()));
      continue;
    }
    if (!found.allowed_instead.empty()) continue;
    run_checked(rest::decode_with_body(std::move(found.call), parts[2]));
  }
}

}  // namespace kslate::fuzz
