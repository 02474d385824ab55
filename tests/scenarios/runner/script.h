#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kslate::scenarios {

/// One statement, with its continuation lines joined.
struct Line {
  int number = 0;
  size_t indent = 0;
  std::string text;
};

struct Scenario {
  std::filesystem::path file;
  std::string name;
  /// The file's opening lines, and then its own.
  std::vector<Line> lines;
};

std::vector<Scenario> read_scenarios(const std::filesystem::path& file);

/// Removes the first word from `text`, and returns it.
std::string take_word(std::string& text);

/// Removes the first ` -> ` outside quotes and all after it, and returns what followed the arrow.
std::string take_expectation(std::string& text);

}  // namespace kslate::scenarios
