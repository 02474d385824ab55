#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace kslate {

struct Process {
  std::vector<std::string> words;
  /// The current one if empty.
  std::filesystem::path folder;
  /// Added to this process's own.
  std::map<std::string, std::string> environment;
  /// Says which variables it must not get.
  std::function<bool(const std::string& name)> withholds;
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
Finished run_process(const Process& process);

/// Starts the program with `streams` as its standard input, output and error. It is killed if this thread ends.
pid_t start_process(const Process& process, const std::array<int, 3>& streams);

/// Starts a program in a session of its own, so that it outlives its starter. Its output replaces `log`.
pid_t start_detached(std::vector<std::string> words, const std::filesystem::path& log);

std::map<std::string, std::string> own_environment();
std::string user_name();
std::string host_name();

}  // namespace kslate
