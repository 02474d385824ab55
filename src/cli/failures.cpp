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

std::string usage_complaint(const std::string& cause, const std::string& unknown_word) {
  const std::string complaint =
      unknown_word.empty() ? cause : "there is no command or option " + in_quotes(unknown_word);
  // It quotes the command line's words, and a URL among them can hold a password.
  const size_t url = complaint.find("://");
  return (url == std::string::npos ? complaint : complaint.substr(0, url) + "://...") + "; see --help";
}

}  // namespace kslate::cli
