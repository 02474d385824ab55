#include "agents/guard/host_process.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/file.h"

namespace kslate::agents {
namespace {

constexpr size_t kProcBytes = 4 << 20;
// Indexes into what follows the program's name in /proc/PID/stat.
constexpr size_t kState = 0;
constexpr size_t kParent = 1;
constexpr size_t kStartTime = 19;

/// Empty if the process is gone.
std::string about(std::string_view pid, std::string_view file) try {
  return read_file(fmt::format("/proc/{}/{}", pid, file), kProcBytes);
} catch (const std::system_error&) {
  return "";
}

std::vector<std::string> status_of(std::string_view pid) {
  const std::string text = about(pid, "stat");
  std::vector<std::string> fields = absl::StrSplit(text.substr(text.rfind(')') + 1), ' ', absl::SkipEmpty());
  fields.resize(kStartTime + 1);
  return fields;
}

std::string name_of_process(const std::string& pid) {
  const std::vector<std::string> status = status_of(pid);
  return status[kState].empty() || status[kState] == "Z" ? "" : pid + '@' + status[kStartTime];
}

}  // namespace

std::string process_named(pid_t pid) { return name_of_process(std::to_string(pid)); }

std::string host_process_of(pid_t child, std::string_view host) {
  const auto is_shell = [](const std::string& name) { return name.ends_with("sh\n"); };
  std::string pid = status_of(std::to_string(child))[kParent];
  while (!pid.empty() && is_shell(about(pid, "comm"))) pid = status_of(pid)[kParent];
  if (pid.empty()) return "";
  // The host is the program or, under Node.js, the first word that is no option.
  std::vector<std::string> words = absl::StrSplit(about(pid, "cmdline"), '\0');
  std::erase_if(words, [](const std::string& word) { return word.starts_with('-'); });
  words.resize(2);
  const auto program_in = [](const std::string& word) { return std::filesystem::path(word).filename().string(); };
  const std::string program = program_in(words[program_in(words[0]).starts_with("node") ? 1 : 0]);
  return program.starts_with(host) ? name_of_process(pid) : "";
}

bool is_alive(const std::string& process) { return name_of_process(process.substr(0, process.find('@'))) == process; }

}  // namespace kslate::agents
