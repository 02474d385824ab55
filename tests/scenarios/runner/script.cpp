#include "script.h"

#include <absl/strings/ascii.h>

#include <fstream>

namespace kslate::scenarios {
namespace {

/// The text with each quoted character replaced by `_`, so that positions stay the same.
std::string with_quotes_blanked(std::string text) {
  char quote = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    if (quote == 0) {
      const bool starts_value = index == 0 || absl::ascii_isalnum(text[index - 1]) == 0;
      if ((character == '"' || character == '\'') && starts_value) quote = character;
      continue;
    }
    text[index] = '_';
    if (character == '\\' && quote == '"' && index + 1 < text.size()) text[++index] = '_';
    if (character == quote) quote = 0;
  }
  return text;
}

bool has_open_bracket(const std::string& text) {
  int depth = 0;
  for (const char character : with_quotes_blanked(text)) {
    if (character == '{' || character == '[') ++depth;
    if (character == '}' || character == ']') --depth;
  }
  return depth > 0;
}

}  // namespace

std::vector<Scenario> read_scenarios(const std::filesystem::path& file) {
  std::vector<Line> opening;
  std::vector<Scenario> scenarios;
  std::ifstream stream(file);
  int number = 0;
  for (std::string raw; std::getline(stream, raw);) {
    ++number;
    std::string text = raw;
    absl::StripAsciiWhitespace(&text);
    if (text.empty() || text.starts_with('#')) continue;
    std::vector<Line>& lines = scenarios.empty() ? opening : scenarios.back().lines;
    if (raw.starts_with("== ")) {
      scenarios.push_back({file, text.substr(3), opening});
    } else if (!lines.empty() && (text.starts_with("-> ") || has_open_bracket(lines.back().text))) {
      lines.back().text += " " + text;
    } else {
      lines.push_back({number, raw.find_first_not_of(' '), text});
    }
  }
  return scenarios;
}

std::string take_word(std::string& text) {
  const std::string word = text.substr(0, text.find(' '));
  text.erase(0, text.find_first_not_of(' ', word.size()));
  return word;
}

std::string take_expectation(std::string& text) {
  const size_t arrow = with_quotes_blanked(text).find(" -> ");
  if (arrow == std::string::npos) return "";
  std::string expectation = text.substr(arrow + 4);
  text.erase(arrow);
  return expectation;
}

}  // namespace kslate::scenarios
