#include "agents/guard/host_process.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/other_process.h"
#include "base/text.h"

namespace kslate::agents {

std::string process_named(pid_t pid) {
  const ProcessStatus status = status_of_process(pid);
  return status.is_running ? fmt::format("{}@{}", pid, status.start_time) : "";
}

std::string host_process_of(pid_t child, std::string_view host) {
  int64_t pid = status_of_process(child).parent;
  for (ProcessStatus status = status_of_process(pid); status.name.ends_with("sh"); status = status_of_process(pid))
    pid = status.parent;
  // The host is the program or, under Node.js, the first word that is no option.
  std::vector<std::string> words = words_of_process(pid);
  std::erase_if(words, [](const std::string& word) { return word.starts_with('-'); });
  words.resize(2);
  const auto program_in = [](const std::string& word) { return std::filesystem::path(word).filename().string(); };
  const std::string program = program_in(words[program_in(words[0]).starts_with("node") ? 1 : 0]);
  return program.starts_with(host) ? process_named(static_cast<pid_t>(pid)) : "";
}

bool is_alive(const std::string& process) {
  return process_named(static_cast<pid_t>(parse_integer(process.substr(0, process.find('@'))).value_or(0))) == process;
}

}  // namespace kslate::agents
