#include "agents/hooks/guard_socket.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "base/process.h"

namespace kslate::agents {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr const char* kSocketFile = "guard.sock";
constexpr int kPollMilliseconds = 100;
constexpr size_t kMessageBytes = 16 << 20;

/// Calls `bind` or `connect`. It names the socket through the folder's descriptor, since an address has only 108 bytes.
bool attach(int descriptor, const Project& project, int (*action)(int, const sockaddr*, socklen_t)) {
  const int folder = open(project.home().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(&address.sun_path[0], "/proc/self/fd/{}/{}", folder, kSocketFile);
  const bool is_done = action(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  close(folder);
  return is_done;
}

int new_socket() { return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

bool is_running(const Project& project) {
  return !File(project.home() / kGuardLock, O_RDONLY | O_CREAT).try_lock(File::kShared);
}

GuardSocket connect_or_start(const Project& project, GuardSocket::Deadline deadline) {
  std::optional<File> turn;
  for (pid_t child = 0; Steady::now() < deadline; std::this_thread::sleep_for(2ms)) {
    if (std::optional<GuardSocket> socket = GuardSocket::connect(project)) return std::move(*socket);
    if (child != 0 && waitpid(child, nullptr, WNOHANG) != 0)
      throw std::runtime_error("it did not start: " + last_line_of(project.home() / kGuardLog));
    // The log's lock lets one caller at a time start a guard.
    if (!turn) turn.emplace(project.home() / kGuardLog, O_RDONLY | O_CREAT);
    if (child == 0 && turn->try_lock() && !is_running(project))
      child = start_detached({own_path(), "guard", project.tree.top}, project.home() / kGuardLog);
  }
  throw std::runtime_error("it does not answer");
}

}  // namespace

GuardSocket GuardSocket::listen(const Project& project) {
  GuardSocket socket(new_socket());
  std::filesystem::remove(project.home() / kSocketFile);
  if (!attach(socket.descriptor_, project, ::bind) || ::listen(socket.descriptor_, SOMAXCONN) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot listen in " + project.home().string());
  return socket;
}

std::optional<GuardSocket> GuardSocket::connect(const Project& project) {
  GuardSocket socket(new_socket());
  return attach(socket.descriptor_, project, ::connect) ? std::optional(std::move(socket)) : std::nullopt;
}

GuardSocket::~GuardSocket() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<GuardSocket> GuardSocket::accept() const {
  const int accepted = accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
  return accepted < 0 ? std::nullopt : std::optional(GuardSocket(accepted));
}

pid_t GuardSocket::peer_process() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(descriptor_, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

bool GuardSocket::is_peer_gone() const {
  pollfd hang_up{descriptor_, POLLRDHUP};
  return poll(&hang_up, 1, 0) > 0;
}

bool GuardSocket::send(const Json& message) const {
  constexpr int kPatienceMilliseconds = 2000;
  const std::string text = compact(message) + '\n';
  pollfd room{descriptor_, POLLOUT};
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && (errno != EAGAIN || poll(&room, 1, kPatienceMilliseconds) <= 0)) return false;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

std::optional<Json> GuardSocket::receive(Deadline deadline, const std::function<bool()>& is_wanted) const {
  std::array<char, 16 << 10> block{};
  pollfd source{descriptor_, POLLIN};
  std::string text;
  while (!text.ends_with('\n')) {
    if (Steady::now() > deadline || (is_wanted && !is_wanted())) throw std::runtime_error("it does not answer");
    if (poll(&source, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t count = read(descriptor_, block.data(), block.size());
    if (count <= 0 || text.append(block.data(), count).size() > kMessageBytes) return std::nullopt;
  }
  return parse_json(text);
}

Json ask_guard(const Project& project, const Json& request, Duration patience, const std::function<bool()>& is_wanted) {
  const GuardSocket::Deadline deadline = Steady::now() + patience;
  // A guard that is exiting closes the connections that it has not begun to serve.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const GuardSocket socket = connect_or_start(project, deadline);
    std::optional<Json> answer = socket.send(request) ? socket.receive(deadline, is_wanted) : std::nullopt;
    if (answer && answer->find("failure") != nullptr) throw std::runtime_error(std::string(answer->text("failure")));
    if (answer) return std::move(*answer);
  }
  throw std::runtime_error("it stopped without an answer");
}

void stop_guard(const Project& project) {
  if (const std::optional<GuardSocket> socket = GuardSocket::connect(project))
    socket->send(Json::object({{"stop", true}}));
  for (const auto deadline = Steady::now() + 10s; is_running(project); std::this_thread::sleep_for(5ms)) {
    if (Steady::now() > deadline)
      throw std::runtime_error(
          fmt::format("the guard does not stop; {} has its process id", (project.home() / kGuardLock).string()));
  }
}

}  // namespace kslate::agents
