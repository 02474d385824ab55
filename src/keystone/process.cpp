#include "keystone/process.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <poll.h>
#include <re2/re2.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

namespace kslate::keystone {
namespace {

constexpr int kPollMilliseconds = 20;
constexpr int kCannotStart = 127;
/// A shorter one is a local server's placeholder, and would match ordinary text.
constexpr size_t kLeastKeyBytes = 8;
/// Enough to empty a pipe, so that a child's own child cannot keep us reading for ever.
constexpr int kLastReads = 32;

long checked(long result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot run a program");
  return result;
}

std::map<std::string, std::string> own_environment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry)
    variables.insert(std::pair<std::string, std::string>(absl::StrSplit(*entry, absl::MaxSplits('=', 1))));
  return variables;
}

std::vector<std::string> environment_of(const Program& program) {
  static const RE2 deciding("KEYSTONE_TOKEN_(GOAL|PLANNER|DISPATCH|RUN|BUDGET|ASSURANCE|IDENTITY|LEDGER)");
  // In a hook these name the caller's repository, which git would prefer to the folder's.
  static const RE2 locating("GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)");
  std::map<std::string, std::string> variables = program.environment;
  variables.merge(own_environment());
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) {
    if (RE2::FullMatch(name, deciding) || (!program.folder.empty() && RE2::FullMatch(name, locating))) continue;
    entries.emplace_back(name).append("=").append(value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// `streams` become its standard input, output and error. No library call can ask for the signal at our death.
pid_t start(const Program& program, const std::array<int, 3>& streams) {
  std::vector<std::string> words = program.words;
  std::vector<std::string> variables = environment_of(program);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(variables);
  const std::string complaint = "cannot run " + words.front() + ": it was not found, or is not executable\n";
  const pid_t parent = getpid();
  const auto child = static_cast<pid_t>(checked(fork()));
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int number = 0; number < 3; ++number) dup2(streams.at(number), number);
  if (getppid() == parent && (program.folder.empty() || chdir(program.folder.c_str()) == 0)) {
    execvpe(argv.front(), argv.data(), envp.data());
  }
  std::ignore = write(STDERR_FILENO, complaint.data(), complaint.size());
  _exit(kCannotStart);
}

/// False if neither stream had anything in time.
bool read_some(std::array<pollfd, 2>& streams, int patience, const Program& program, Finished& finished) {
  if (poll(streams.data(), streams.size(), patience) <= 0) return false;
  std::array<char, 64 << 10> block{};
  for (pollfd& stream : streams) {
    if (stream.revents == 0) continue;
    const std::string_view bytes(block.data(), std::max<ssize_t>(read(stream.fd, block.data(), block.size()), 0));
    if (bytes.empty()) stream.fd = -1;
    if (program.echo) program.echo(bytes);
    std::string& kept = &stream == streams.data() ? finished.output : finished.errors;
    if (kept.append(bytes).size() <= program.kept_bytes) continue;
    kept.erase(0, kept.size() - program.kept_bytes);
    finished.truncated = true;
  }
  return true;
}

}  // namespace

Finished run_program(const Program& program) {
  std::array<int, 2> output{-1, -1};
  std::array<int, 2> errors{-1, -1};
  const auto input = static_cast<int>(checked(memfd_create("input", MFD_CLOEXEC)));
  const absl::Cleanup close_all = [&] {
    for (const int descriptor : {input, output[0], output[1], errors[0], errors[1]}) close(descriptor);
  };
  checked(pwrite(input, program.input.data(), program.input.size(), 0));
  checked(pipe2(output.data(), O_CLOEXEC));
  checked(pipe2(errors.data(), O_CLOEXEC));
  const pid_t child = start(program, {input, output[1], program.joins_streams ? output[1] : errors[1]});
  close(std::exchange(output[1], -1));
  close(std::exchange(errors[1], -1));

  Finished finished;
  std::array<pollfd, 2> streams{{{output[0], POLLIN}, {errors[0], POLLIN}}};
  const auto is_open = [&] { return streams[0].fd >= 0 || streams[1].fd >= 0; };
  int status = 0;
  while (checked(waitpid(child, &status, is_open() ? WNOHANG : 0)) == 0)
    read_some(streams, kPollMilliseconds, program, finished);
  for (int left = kLastReads; left > 0 && read_some(streams, 0, program, finished);) --left;
  finished.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return finished;
}

std::string without_keys(std::string text) {
  static const RE2 holding_key("KEYSTONE_TOKEN_.*|KSLATE_APIKEY|GITHUB_TOKEN|OPENAI_API_KEY");
  for (auto [name, value] : own_environment()) {
    absl::StripAsciiWhitespace(&value);
    if (value.size() >= kLeastKeyBytes && RE2::FullMatch(name, holding_key))
      absl::StrReplaceAll({{value, "(the key)"}}, &text);
  }
  return text;
}

}  // namespace kslate::keystone
