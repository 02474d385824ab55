#include "keystone/process.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

namespace kslate::keystone {

/// A shorter one is a local server's placeholder, and would match ordinary text.
constexpr size_t kLeastKeyBytes = 8;

Finished run_program(Process process) {
  static const RE2 deciding("KEYSTONE_TOKEN_(GOAL|PLANNER|DISPATCH|RUN|BUDGET|ASSURANCE|IDENTITY|LEDGER)");
  process.withholds = [](const std::string& name) { return RE2::FullMatch(name, deciding); };
  return run_process(process);
}

std::string without_keys(std::string text) {
  static const RE2 holding_key("KEYSTONE_TOKEN_.*|KSLATE_APIKEY|GITHUB_TOKEN|OPENAI_API_KEY");
  for (auto [name, value] : own_environment()) {
    absl::StripAsciiWhitespace(&value);
    if (value.size() >= kLeastKeyBytes && RE2::FullMatch(name, holding_key))
      absl::StrReplaceAll({{value, "(the key)"}}, &text);
  }
  return text;
}

}  // namespace kslate::keystone
