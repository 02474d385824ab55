#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kslate::agents {

struct ShellWord {
  std::string text;
  /// It has an unquoted `*`, `?` or `[`.
  bool is_pattern = false;
  /// It has a variable or a substitution, so its text is unknown.
  bool is_computed = false;
};

struct SimpleCommand {
  std::vector<ShellWord> words;
  /// The files of its redirections.
  std::vector<ShellWord> inputs;
  std::vector<ShellWord> outputs;
  bool is_piped = false;
  /// How many parentheses it is in.
  int depth = 0;
};

/// Splits a shell script into its simple commands, in order. It takes any text, valid or not.
std::vector<SimpleCommand> split_script(std::string_view script);

}  // namespace kslate::agents
