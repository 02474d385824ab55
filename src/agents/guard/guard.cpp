#include "agents/guard/guard.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "agents/guard/events.h"
#include "agents/guard/host_process.h"
#include "agents/guard/news.h"
#include "agents/guard/task_tools.h"
#include "agents/hooks/guard_socket.h"
#include "agents/tasks/toolset.h"
#include "api/reads.h"
#include "base/text.h"
#include "base/threads.h"
#include "server/signals.h"

namespace kslate::agents {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

/// Each agent that waits for a task takes one.
constexpr size_t kThreads = 64;
constexpr std::chrono::milliseconds kTick{250};
constexpr Duration kLinger = 3s;
/// MCP hosts give up on a call after a minute.
constexpr double kLongestWaitSeconds = 50;
constexpr size_t kNewsBytes = 8000;

constexpr std::string_view kNoHooks =
    "kslate's hooks are not running in this session, so your edits are not guarded. Tell your user to run `kslate "
    "doctor`.";

class Guard {
 public:
  explicit Guard(const Project& project) : state_(project) {}

  void serve(const GuardSocket& socket) noexcept {
    try {
      const Json request = socket.receive(Steady::now() + kLinger).value_or(Json());
      if (request.find("stop") != nullptr) stop();
      if (request.find("probe") != nullptr) socket.send(probe());
      if (const Json* call = request.find("tool")) serve_tool(from_json<ToolRequest>(*call), socket);
      if (const Json* event = request.find("event")) {
        step([&] {
          take_event(state_, from_json<HookEvent>(*event), socket.peer_process(),
                     [&](const Verdict& verdict) { return socket.send(to_json(verdict)); });
        });
      }
    } catch (const std::exception& error) {
      socket.send(Json::object({{"failure", as_utf8(error.what())}}));
    }
  }

  /// Whether any agent may still need the guard.
  bool tick() {
    bool is_needed = false;
    step([&] { is_needed = look_after_agents(state_); });
    return is_needed;
  }

  void stop() { is_stopping_ = true; }
  bool is_stopping() const { return is_stopping_; }

 private:
  void step(const std::function<void()>& body) {
    const Lock lock(mutex_);
    state_.step(body);
  }

  Json probe() {
    check_classes(*state_.link.client_for("doctor"));
    return state_.link.client_for("")->ask({.op = op<api::Whoami>()});
  }

  /// The agent that a hook named or, failing that, one that stands for the MCP server's process.
  std::string caller_of(const ToolRequest& request, const GuardSocket& socket) {
    std::string name(request.arguments.text(kAgentArgument));
    step([&] {
      if (state_.agents.contains(name)) return;
      Agent& agent = agent_for(state_, request.speaker, socket.peer_process());
      if (std::exchange(agent.needs_briefing, false) && request.speaker.host != kUnknownHost)
        agent.news.emplace_back(kNoHooks);
      agent.process = process_named(socket.peer_process());
      name = agent.name;
    });
    return name;
  }

  std::string run_tool(const std::string& name, const ToolRequest& request, const GuardSocket& socket) {
    const Json arguments = checked_arguments(request.tool, request.arguments);
    const Json* wait = arguments.find("wait_seconds");
    const auto deadline = Steady::now() + 1s * (wait != nullptr ? std::min(wait->as_double(), kLongestWaitSeconds) : 0);
    step([&] { keep_up(state_, state_.changing(name)); });
    std::optional<std::string> answer = run_team_tool(*state_.link.client_for(name), name, request.tool, arguments);
    while (!answer && !socket.is_peer_gone()) {
      step([&] {
        Agent& agent = state_.changing(name);
        agent.active_at = system_now();
        keep_up(state_, agent);
        answer = run_holder_tool(state_, agent, request.tool, arguments,
                                 Steady::now() < deadline && agent.news.empty() && !is_stopping_);
      });
      if (!answer) std::this_thread::sleep_for(kTick);
    }
    return answer.value_or("");
  }

  void serve_tool(const ToolRequest& request, const GuardSocket& socket) {
    const std::string name = caller_of(request, socket);
    ToolAnswer answer;
    try {
      answer.text = run_tool(name, request, socket);
    } catch (const Refusal& refusal) {
      answer = {"Refused: " + refusal.message, true};
    }
    step([&] {
      Agent& agent = state_.changing(name);
      // A briefing needs the gateway, whose failure now would hide what the tool has done.
      const bool needs_briefing = std::exchange(agent.needs_briefing, false);
      News news(state_, agent, kNewsBytes);
      agent.needs_briefing = needs_briefing;
      if (!news.text().empty()) answer.text += '\n' + news.text();
      if (socket.send(to_json(answer))) news.mark_told();
    });
  }

  /// Guards `state_`, whose link alone may be used without it.
  Mutex mutex_;
  GuardState state_;
  std::atomic<bool> is_stopping_ = false;
};

/// A memory that cannot be read is started afresh. What its agents held then lapses.
std::unique_ptr<Guard> start_guard(const Project& project) try {
  return std::make_unique<Guard>(project);
} catch (const std::runtime_error& error) {
  fmt::print(stderr, "{} is started afresh: {}\n", kMemoryFile, printable(error.what()));
  for (const char* ending : {"", "-wal", "-shm"})
    std::filesystem::remove(project.home() / (std::string(kMemoryFile) + ending));
  return std::make_unique<Guard>(project);
}

}  // namespace

void run_guard(const Project& project) {
  const server::Signals signals;
  // The work tree that it was started for may be removed.
  std::filesystem::current_path("/");
  const File lock(project.home() / kGuardLock, O_WRONLY | O_CREAT);
  lock.lock();
  File(project.home() / kGuardLock, O_WRONLY | O_TRUNC).write(fmt::format("{}\n", getpid()));
  const std::unique_ptr<Guard> started = start_guard(project);
  Guard& guard = *started;
  std::atomic<int> serving = 0;
  ThreadPool threads(kThreads);
  const GuardSocket listener = GuardSocket::listen(project);
  std::array<pollfd, 2> sources{{{listener.descriptor(), POLLIN}, {signals.descriptor(), POLLIN}}};
  Steady::time_point next_tick = Steady::now();
  for (auto needed_at = next_tick;
       !guard.is_stopping() && sources[1].revents == 0 && Steady::now() < needed_at + kLinger;) {
    poll(sources.data(), sources.size(), kTick.count());
    while (std::optional<GuardSocket> accepted = listener.accept()) {
      ++serving;
      needed_at = Steady::now();
      threads.post([&, socket = std::make_shared<GuardSocket>(std::move(*accepted))] {
        guard.serve(*socket);
        --serving;
      });
    }
    if (Steady::now() < next_tick) continue;
    if (!std::filesystem::exists(project.home() / kGuardLock)) break;
    if (guard.tick() || serving > 0) needed_at = Steady::now();
    next_tick = Steady::now() + kTick;
  }
  guard.stop();
}

std::string probe_guard(const Project& project) {
  return std::string(ask_guard(project, Json::object({{"probe", true}}), 10s).text("identity"));
}

}  // namespace kslate::agents
