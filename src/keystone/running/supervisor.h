// The process that stands between Keystone and an agent or a check. It ends all that the program has started when the
// program ends, runs out of time or is stopped, and when Keystone dies.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace kslate::keystone {

inline constexpr std::string_view kSuperviseFlag = "--supervise";

inline constexpr std::string_view kStopped = "it was stopped";

struct Supervision {
  /// The workspace's folder, and the record that the program works for. `supervisions_of_self` gives them back.
  std::string workspace;
  std::string record;
  /// A file that the supervisor locks. Its first line is the supervisor's process id, and its second says why the
  /// program was ended.
  std::string mark;
  int64_t limit_seconds = 0;
};

/// The words that run `command` under a supervisor.
std::vector<std::string> supervised(const Supervision& supervision, const std::vector<std::string>& command);
/// The supervisor's main function. `words` are those after `kSuperviseFlag`.
int supervise(std::span<char*> words);

/// Those under which this process runs, the nearest first.
std::vector<Supervision> supervisions_of_self();

/// Has the process end its program, if it is that record's supervisor.
void stop_supervisor(int64_t process, const std::string& record);

}  // namespace kslate::keystone
