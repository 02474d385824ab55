#include "cli/failures.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/terminal.h"
#include "cli/usage_error.h"
#include "client/client.h"

namespace kslate::cli {

int reporting_failures(std::string_view program, const bool& as_json, const std::function<int()>& command) try {
  const int status = command();
  flush_output();
  return status;
} catch (const Refused& refused) {
  print_refusal(refused.body, as_json);
  return 1;
} catch (const Refusal& refusal) {
  print_refusal(refusal.body(), as_json);
  return 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}: {}\n", program, printable(error.what()));
  return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
}

std::string usage_complaint(const std::string& cause, const std::string& unknown_word,
                            const std::vector<std::string_view>& known_words) {
  std::string complaint = unknown_word.empty() ? cause : "there is no command or option " + in_quotes(unknown_word);
  if (const auto meant = unknown_word.empty() ? "" : nearest_name(unknown_word, known_words); !meant.empty()) {
    complaint += fmt::format("; did you mean {}?", in_quotes(meant));
  } else if (!unknown_word.empty() && !known_words.empty()) {
    complaint += "; the choices are: " + some_of(known_words);
  }
  // It quotes the command line's words, and a URL among them can hold a password.
  const size_t url = complaint.find("://");
  if (url != std::string::npos) complaint.replace(url, std::string::npos, "://...");
  return complaint + (complaint.ends_with('?') ? " See --help" : "; see --help");
}

}  // namespace kslate::cli
