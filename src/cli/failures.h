#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace kslate::cli {

/// Gives a command's exit status, and prints why if it throws: 1 for a refusal or a failure, and 2 for wrong usage.
/// `as_json` is read after the command has run.
int reporting_failures(std::string_view program, const bool& as_json, const std::function<int()>& command);

/// For a command line that could not be parsed. `unknown_word` is the first that nothing took, if any.
std::string usage_complaint(const std::string& cause, const std::string& unknown_word,
                            const std::vector<std::string_view>& known_words = {});

}  // namespace kslate::cli
