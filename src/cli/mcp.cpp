// `kslate mcp`: MCP on standard input and output, forwarded to a gateway.

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <list>

#include "base/threads.h"
#include "cli/calls.h"
#include "cli/local_gateway.h"
#include "client/agent_session.h"
#include "gateway/mcp/exchange.h"
#include "model/limits.h"
#include "model/record_class.h"
#include "server/signals.h"

namespace kslate::cli {
namespace {

using Steady = std::chrono::steady_clock;

constexpr size_t kWaitingCalls = 64;
/// How long a waiting call may still run once the input has ended, so that an answer that is ready is still sent.
constexpr std::chrono::seconds kLastChance{1};

/// Takes messages in order. Only the calls that may wait are answered out of turn.
class StdioServer {
 public:
  explicit StdioServer(AgentSession::Connect connect) : session_(std::move(connect)) {}
  ~StdioServer() { closing_at_ = Steady::now() + kLastChance; }

  void take(std::string_view line) {
    const auto is_versioned = [this](const Call& call) {
      const std::string mode(session_.field_of(call).text("mode"));
      return mode.empty() || mode == kModes(Mode::kVersioned);
    };
    const auto exchange = std::make_shared<mcp::Exchange>(line, std::nullopt, is_versioned);
    std::optional<Call> call = exchange->next_call();
    std::erase_if(waiting_, [](const auto& entry) { return entry.second.expired(); });
    for (const auto& [id, flag] : waiting_) {
      const auto cancelled = flag.lock();
      if (cancelled && std::ranges::count(exchange->cancelled(), id) > 0) *cancelled = true;
    }
    const auto cancelled = std::make_shared<std::atomic<bool>>();
    if (!call || call->members.find("wait_seconds") == nullptr) return finish(*exchange, std::move(call), *cancelled);
    if (waiting_.size() >= kWaitingCalls) {
      // The call is refused, since queueing it would outlast the host's time-out.
      exchange->answer(reply_of({Code::kOverloaded, "too many of your calls are waiting already"}));
      return finish(*exchange, exchange->next_call(), *cancelled);
    }
    waiting_.emplace_back(exchange->request_id(), cancelled);
    waiters_.post([this, exchange, call, cancelled] { finish(*exchange, call, *cancelled); });
  }

 private:
  void finish(mcp::Exchange& exchange, std::optional<Call> call, const std::atomic<bool>& cancelled) {
    const auto is_wanted = [&] { return !cancelled && Steady::now() < closing_at_.load(); };
    for (; call; call = exchange.next_call()) {
      call->is_wanted = is_wanted;
      exchange.answer(session_.send(std::move(*call)));
    }
    const Json body = exchange.body();
    if (body.is_null() || !is_wanted()) return;
    // A host that has stopped reading ends the input too, so a failure here needs no handling.
    const std::string text = compact(body) + '\n';
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }

  AgentSession session_;
  std::atomic<Steady::time_point> closing_at_ = Steady::time_point::max();
  std::list<std::pair<Json, std::weak_ptr<std::atomic<bool>>>> waiting_;
  ThreadPool waiters_{kWaitingCalls};
};

/// Calls `take` for each input line, until the input ends or the process is asked to stop. An overlong line is
/// truncated, but stays over the limit.
void for_each_line(const server::Signals& signals, const std::function<void(std::string_view)>& take) {
  std::array<pollfd, 2> sources{{{STDIN_FILENO, POLLIN}, {signals.descriptor(), POLLIN}}};
  std::array<char, 64 << 10> block{};
  std::string line;
  const auto end_line = [&] {
    if (!absl::StripAsciiWhitespace(line).empty()) take(line);
    line.clear();
  };
  while (poll(sources.data(), sources.size(), -1) > 0 && sources[1].revents == 0) {
    const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
    if (count <= 0) return end_line();
    for (const char byte : std::string_view(block.data(), count)) {
      if (byte == '\n') {
        end_line();
      } else if (line.size() <= limits::kBodyBytes) {
        line.push_back(byte);
      }
    }
  }
}

void serve_mcp(const Input& input) {
  const server::Signals signals;
  const std::filesystem::path folder = input.text("DIR", ".");
  std::optional<LocalGateway> local;
  if (input.has("--local")) local.emplace(folder);
  const auto connect = [&] { return local ? local->connect() : connect_to_server(input); };
  // Connects now, so that a bad set-up fails the host's start, where its user will see it.
  const auto client = connect();
  if (local && !credentials_from_environment().token.empty() &&
      client->send({.op = op<api::Whoami>()}, {}).refused_with(Code::kUnauthenticated)) {
    throw std::runtime_error(
        fmt::format("KSLATE_APIKEY holds a token that is not in {}; unset it to use the folder's own",
                    (folder / kKeysFile).string()));
  }
  StdioServer server(connect);
  for_each_line(signals, [&](std::string_view line) { server.take(line); });
}

}  // namespace

void add_mcp_command(Commands& commands) {
  const Arguments own{
      excluding("--server", {"--local", "Use the folder's own gateway, and start it if need be", Argument::kFlag}),
      needing("--local", {"DIR", "With --local: the folder that `kslate init` wrote", Argument::kOptional})};
  commands.push_back(
      {"Operate", "mcp", "Serve MCP on standard input and output, for one agent", own + server_arguments(), serve_mcp});
}

}  // namespace kslate::cli
