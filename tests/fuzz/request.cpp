#include <absl/strings/str_split.h>

#include "gateway.h"
#include "gateway/http/routes.h"
#include "target.h"

namespace kslate::fuzz {

/// Each line is `METHOD TARGET BODY`.
void try_input(std::string_view input) {
  for (const std::string& line : lines_of(input)) {
    std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(' ', 2));
    parts.resize(3);
    http::Route found;
    try {
      found = http::route(parts[0], parts[1]);
    } catch (const Refusal& refusal) {
      parse_json(compact(refusal.body()));
      continue;
    }
    if (!found.allowed_instead.empty()) continue;
    found.call.body = parts[2];
    run_checked(std::move(found.call));
  }
}

}  // namespace kslate::fuzz
