#include "keystone/running/supervisor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <thread>

#include "base/file.h"
#include "base/other_process.h"
#include "base/text.h"
#include "base/time.h"

namespace kslate::keystone {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

/// How long a process has to end by itself.
constexpr Duration kGrace = 1s;
/// A process that another user owns cannot be killed.
constexpr Duration kPatience = 10s;
constexpr size_t kOwnWords = 4;
constexpr int kCannotStart = 127;
constexpr int kTimedOut = 124;
constexpr int kSignalled = 128;

/// Nothing if the process is no supervisor.
std::optional<Supervision> supervision_by(int64_t process) {
  const std::vector<std::string> words = words_of_process(process);
  if (words.size() <= kOwnWords || words[1] != kSuperviseFlag) return std::nullopt;
  return Supervision{words[2], words[3]};
}

void signal_descendants(int signal) {
  std::multimap<int64_t, int64_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (const auto process = parse_integer(entry.path().filename().native()))
      children.emplace(status_of_process(*process).parent, *process);
  }
  for (std::vector<int64_t> parents{getpid()}; !parents.empty();) {
    const int64_t parent = parents.back();
    parents.pop_back();
    while (const auto child = children.extract(parent)) {
      kill(static_cast<pid_t>(child.mapped()), signal);
      parents.push_back(child.mapped());
    }
  }
}

/// Orphans become this process's children, so none is left once it has none.
void end_descendants() {
  const auto has_children = [] {
    pid_t ended = 1;
    while (ended > 0) ended = waitpid(-1, nullptr, WNOHANG);
    return ended == 0;
  };
  if (has_children()) signal_descendants(SIGTERM);
  for (const auto start = Steady::now(); has_children() && Steady::now() < start + kPatience;
       std::this_thread::sleep_for(5ms)) {
    if (Steady::now() > start + kGrace) signal_descendants(SIGKILL);
  }
}

pid_t start(char** command, pid_t group, const sigset_t& usual_mask) {
  const pid_t child = fork();
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, group);
  pthread_sigmask(SIG_SETMASK, &usual_mask, nullptr);
  execvp(*command, command);
  fmt::print(stderr, "cannot run {}: it was not found, or is not executable\n", *command);
  _exit(kCannotStart);
}

/// The program's exit status, or one that stands for why it must be ended.
int await(pid_t child, const sigset_t& awaited, Duration limit, const File& mark) {
  for (const auto deadline = Steady::now() + limit; Steady::now() < deadline;) {
    const timespec pause{.tv_nsec = 100'000'000};
    const int signal = sigtimedwait(&awaited, nullptr, &pause);
    if (signal > 0 && signal != SIGCHLD) {
      mark.write(kStopped);
      return kSignalled + SIGTERM;
    }
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) return WIFSIGNALED(status) ? kSignalled + WTERMSIG(status) : WEXITSTATUS(status);
    }
  }
  mark.write("it ran past the time limit of " + format_duration(limit));
  return kTimedOut;
}

}  // namespace

std::vector<std::string> supervised(const Supervision& supervision, const std::vector<std::string>& command) {
  // This name holds even if the program's file has been replaced meanwhile.
  std::vector<std::string> words{"/proc/self/exe",      std::string(kSuperviseFlag),
                                 supervision.workspace, supervision.record,
                                 supervision.mark,      std::to_string(supervision.limit_seconds)};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

int supervise(std::span<char*> words) try {
  if (words.size() <= kOwnWords) throw std::runtime_error("this is for Keystone's own use");
  const File turn(words[2], O_RDONLY | O_CREAT);
  turn.lock();
  const File mark(words[2], O_WRONLY | O_TRUNC);
  sigset_t awaited{};
  sigset_t usual{};
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&awaited, signal);
  pthread_sigmask(SIG_BLOCK, &awaited, &usual);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  mark.write(fmt::format("{}\n", getpid()));
  // The supervisor outlives a kill of Keystone's process group. The program stays in that group, with the terminal.
  const pid_t group = getpgrp();
  setpgid(0, 0);
  const pid_t child = start(&words[kOwnWords], group, usual);
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot run a program");
  const int status = await(child, awaited, std::chrono::seconds(parse_integer(words[3]).value_or(0)), mark);
  end_descendants();
  return status;
} catch (const std::exception& error) {
  fmt::print(stderr, "keystone: {}\n", error.what());
  return kCannotStart;
}

std::vector<Supervision> supervisions_of_self() {
  std::vector<Supervision> found;
  for (int64_t process = getppid(); process > 0; process = status_of_process(process).parent) {
    if (const std::optional<Supervision> supervision = supervision_by(process)) found.push_back(*supervision);
  }
  return found;
}

void stop_supervisor(int64_t process, const std::string& record) {
  // The id may be an earlier supervisor's, and now another program's.
  if (supervision_by(process).value_or(Supervision()).record == record) kill(static_cast<pid_t>(process), SIGTERM);
}

}  // namespace kslate::keystone
