#include "cli/stdio_server.h"

#include <absl/strings/ascii.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <list>

#include "base/threads.h"
#include "model/limits.h"

namespace kslate::cli {
namespace {

using Steady = std::chrono::steady_clock;

constexpr size_t kWaitingCalls = 64;
/// How long a waiting call may still run once the input has ended, so that an answer that is ready is still sent.
constexpr std::chrono::seconds kLastChance{1};

class StdioServer {
 public:
  ~StdioServer() { closing_at_ = Steady::now() + kLastChance; }

  void take(const std::shared_ptr<McpJob>& job) {
    std::erase_if(waiting_, [](const auto& entry) { return entry.second.expired(); });
    for (const auto& [id, flag] : waiting_) {
      const auto cancelled = flag.lock();
      if (cancelled && std::ranges::count(job->exchange().cancelled(), id) > 0) *cancelled = true;
    }
    const auto cancelled = std::make_shared<std::atomic<bool>>();
    if (!job->may_wait()) return finish(*job, *cancelled);
    if (waiting_.size() >= kWaitingCalls) {
      // The call is refused, since queueing it would outlast the host's time-out.
      job->refuse({Code::kOverloaded, "too many of your calls are waiting already"});
      return finish(*job, *cancelled);
    }
    waiting_.emplace_back(job->exchange().request_id(), cancelled);
    waiters_.post([this, job, cancelled] { finish(*job, *cancelled); });
  }

 private:
  void finish(McpJob& job, const std::atomic<bool>& cancelled) {
    const auto is_wanted = [&] { return !cancelled && Steady::now() < closing_at_.load(); };
    job.finish(is_wanted);
    const Json body = job.exchange().body();
    if (body.is_null() || !is_wanted()) return;
    // A host that has stopped reading ends the input too, so a failure here needs no handling.
    const std::string text = compact(body) + '\n';
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }

  std::atomic<Steady::time_point> closing_at_ = Steady::time_point::max();
  std::list<std::pair<Json, std::weak_ptr<std::atomic<bool>>>> waiting_;
  ThreadPool waiters_{kWaitingCalls};
};

/// An overlong line is truncated, but stays over the limit.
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

}  // namespace

void serve_stdio(const server::Signals& signals, const McpJobs& job_for) {
  StdioServer server;
  for_each_line(signals, [&](std::string_view line) { server.take(job_for(line)); });
}

}  // namespace kslate::cli
