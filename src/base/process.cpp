#include "base/process.h"

#include <absl/cleanup/cleanup.h>

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

#include "base/text.h"

namespace kslate {
namespace {

constexpr int kPollMilliseconds = 20;
constexpr int kCannotStart = 127;

/// Enough to empty a pipe, so that a child's own child cannot keep us reading for ever.
constexpr int kLastReads = 32;

long checked(long result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot run a program");
  return result;
}

std::vector<std::string> environment_of(const Process& process) {
  // In a hook of git these name the caller's repository, which git would prefer to the folder's.
  static constexpr auto kLocating = std::to_array<std::string_view>(
      {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"});
  std::map<std::string, std::string> inherited = own_environment();
  for (const std::string_view name : kLocating) {
    if (!process.folder.empty()) inherited.erase(std::string(name));
  }
  std::map<std::string, std::string> variables = process.environment;
  variables.merge(inherited);
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) {
    if (process.withholds && process.withholds(name)) continue;
    entries.emplace_back(name).append("=").append(value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// False if neither stream had anything in time.
bool read_some(std::array<pollfd, 2>& streams, int patience, const Process& process, Finished& finished) {
  if (poll(streams.data(), streams.size(), patience) <= 0) return false;
  std::array<char, 64 << 10> block{};
  for (pollfd& stream : streams) {
    if (stream.revents == 0) continue;
    const std::string_view bytes(block.data(), std::max<ssize_t>(read(stream.fd, block.data(), block.size()), 0));
    if (bytes.empty()) stream.fd = -1;
    if (process.echo) process.echo(bytes);
    std::string& kept = &stream == streams.data() ? finished.output : finished.errors;
    if (kept.append(bytes).size() <= process.kept_bytes) continue;
    kept.erase(0, kept.size() - process.kept_bytes);
    finished.truncated = true;
  }
  return true;
}

}  // namespace

pid_t start_process(const Process& process, const std::array<int, 3>& streams) {
  std::vector<std::string> words = process.words;
  std::vector<std::string> variables = environment_of(process);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(variables);
  const std::string complaint = "cannot run " + words.front() + ": it was not found, or is not executable\n";
  const pid_t parent = getpid();
  // posix_spawn cannot ask for a signal at our death.
  const auto child = static_cast<pid_t>(checked(fork()));
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int number = 0; number < 3; ++number) dup2(streams.at(number), number);
  if (getppid() == parent && (process.folder.empty() || chdir(process.folder.c_str()) == 0)) {
    execvpe(argv.front(), argv.data(), envp.data());
  }
  std::ignore = write(STDERR_FILENO, complaint.data(), complaint.size());
  _exit(kCannotStart);
}

pid_t start_detached(std::vector<std::string> words, const std::filesystem::path& log) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  pid_t child = 0;
  const int error = posix_spawn(&child, words.front().c_str(), &files, &attributes, pointers_to(words).data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + words.front());
  return child;
}

Finished run_process(const Process& process) {
  std::array<int, 2> output{-1, -1};
  std::array<int, 2> errors{-1, -1};
  const auto input = static_cast<int>(checked(memfd_create("input", MFD_CLOEXEC)));
  const absl::Cleanup close_all = [&] {
    for (const int descriptor : {input, output[0], output[1], errors[0], errors[1]}) close(descriptor);
  };
  checked(pwrite(input, process.input.data(), process.input.size(), 0));
  checked(pipe2(output.data(), O_CLOEXEC));
  checked(pipe2(errors.data(), O_CLOEXEC));
  const pid_t child = start_process(process, {input, output[1], process.joins_streams ? output[1] : errors[1]});
  close(std::exchange(output[1], -1));
  close(std::exchange(errors[1], -1));

  Finished finished;
  std::array<pollfd, 2> streams{{{output[0], POLLIN}, {errors[0], POLLIN}}};
  const auto is_open = [&] { return streams[0].fd >= 0 || streams[1].fd >= 0; };
  int status = 0;
  while (checked(waitpid(child, &status, is_open() ? WNOHANG : 0)) == 0)
    read_some(streams, kPollMilliseconds, process, finished);
  for (int left = kLastReads; left > 0 && read_some(streams, 0, process, finished);) --left;
  finished.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return finished;
}

std::map<std::string, std::string> own_environment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry)
    variables.insert(std::pair<std::string, std::string>(absl::StrSplit(*entry, absl::MaxSplits('=', 1))));
  return variables;
}

std::string user_name() {
  std::array<char, 4096> room{};
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(geteuid(), &entry, room.data(), room.size(), &found);
  return found != nullptr ? printable(found->pw_name) : std::to_string(geteuid());
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return printable(name.data());
}

}  // namespace kslate
