// `kslate mcp`: MCP on standard input and output, forwarded to a gateway.

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <list>

#include "cli/commands.h"
#include "cli/gateway.h"
#include "cli/local_gateway.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "client/agent_session.h"
#include "gateway/mcp/exchange.h"
#include "model/limits.h"

namespace kslate::cli {
namespace {

using Steady = std::chrono::steady_clock;

constexpr size_t kWaitingCalls = 64;
/// What a call that may wait still gets once the input has ended, so that one with an answer at hand gives it.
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
    if (!call || !may_wait(*call)) return finish(*exchange, std::move(call), *cancelled);
    if (waiting_.size() >= kWaitingCalls) {
      // In a queue it would wait for longer than its host does.
      exchange->answer(reply_of({Code::kOverloaded, "too many of your calls are waiting already"}));
      return finish(*exchange, exchange->next_call(), *cancelled);
    }
    waiting_.emplace_back(exchange->request_id(), cancelled);
    waiters_.post([this, exchange, call, cancelled] { finish(*exchange, call, *cancelled); });
  }

 private:
  static bool may_wait(const Call& call) {
    return call.query.contains("wait_seconds") ||
           (call.op == Op::kClaimNext && parse_json(call.body).find("wait_seconds") != nullptr);
  }

  void finish(mcp::Exchange& exchange, std::optional<Call> call, const std::atomic<bool>& cancelled) {
    const auto caller_remains = [&] { return !cancelled && Steady::now() < closing_at_.load(); };
    for (; call; call = exchange.next_call()) {
      call->caller_remains = caller_remains;
      exchange.answer(session_.send(std::move(*call)));
    }
    const Json body = exchange.body();
    if (body.is_null() || !caller_remains()) return;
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

/// Until the input ends or the process is asked to stop. Of a line that is too long, only enough is kept to show that.
void for_each_line(const Signals& signals, const std::function<void(std::string_view)>& take) {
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

}  // namespace

void serve_mcp(const Arguments& arguments) {
  const Signals signals;
  std::optional<LocalGateway> local;
  if (arguments.local) local.emplace(arguments.folder);
  const auto connect = [&] { return local ? local->connect() : connect_to_server(arguments); };
  // So that a bad set-up stops the host's start, where its user will see it.
  const auto client = connect();
  if (local && !credentials_from_environment().token.empty() &&
      client->send({.op = Op::kWhoami}, {}).status == kind_of(Code::kUnauthenticated).http_status) {
    throw std::runtime_error(
        fmt::format("KSLATE_APIKEY holds a token that is not in {}; unset it to use the folder's own",
                    (std::filesystem::path(arguments.folder) / kKeysFile).string()));
  }
  StdioServer server(connect);
  for_each_line(signals, [&](std::string_view line) { server.take(line); });
}

}  // namespace kslate::cli
