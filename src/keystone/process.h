#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace kslate::keystone {

struct Program {
  std::vector<std::string> words;
  /// The current one if empty.
  std::filesystem::path folder;
  /// Added to this process's own, less Keystone's tokens for the owners that decide.
  std::map<std::string, std::string> environment;
  std::string input;
  /// Standard error goes into `output` too.
  bool joins_streams = false;
  /// Of each stream, only the end is kept beyond this.
  size_t kept_bytes = 64 << 20;
  /// Sees the output as it comes.
  std::function<void(std::string_view)> echo;
};

struct Finished {
  /// As a shell gives it: 128 and the number for a signal, and 127 for a program that cannot be started.
  int status = 0;
  std::string output;
  std::string errors;
  bool truncated = false;
};

/// Waits for the program, but not for what it leaves running. The program is killed if this process dies.
Finished run_program(const Program& program);

/// The text, less the values of the variables that hold keys for kslate, GitHub and models.
std::string without_keys(std::string text);

}  // namespace kslate::keystone
