#include "gateway/http/server.h"

#include <fmt/format.h>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <future>

#include "base/address.h"
#include "gateway/http/connection.h"
#include "log/log.h"

namespace kslate::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::milliseconds kSweepInterval{100};
constexpr std::chrono::milliseconds kAcceptPause{100};
constexpr std::chrono::seconds kDrainLimit{20};

/// One thread and its connections. The thread ends once it has been told to drain and they are gone.
class Loop {
 public:
  explicit Loop(Shared& shared) : shared_(shared) {
    sweep();
    thread_ = std::jthread([this] { context_.run(); });
  }
  ~Loop() { drain(); }  // NOLINT(bugprone-exception-escape): posting fails only when memory does.

  asio::io_context& context() { return context_; }

  void adopt(Socket socket) {
    asio::post(context_, [this, socket = std::move(socket)]() mutable {
      serve_connection(shared_, connections_, std::move(socket));
    });
  }
  void drain() {
    asio::post(context_, [this] { drain_deadline_ = std::chrono::steady_clock::now() + kDrainLimit; });
  }

 private:
  void sweep() {
    const SteadyTime now = std::chrono::steady_clock::now();
    if (drain_deadline_ && connections_.empty()) return;
    for (Watched& connection : connections_) {
      error_code ignored;
      if (drain_deadline_ && now > *drain_deadline_) {
        std::ignore = connection.socket.close(ignored);
      } else if (now > connection.deadline || (drain_deadline_ && connection.idle)) {
        std::ignore = connection.socket.cancel(ignored);
      }
    }
    timer_.expires_after(kSweepInterval);
    timer_.async_wait([this](error_code) { sweep(); });
  }

  Shared& shared_;
  asio::io_context context_{1};
  asio::steady_timer timer_{context_};
  std::list<Watched> connections_;
  std::optional<SteadyTime> drain_deadline_;
  std::jthread thread_;
};

tcp::acceptor listen_on(asio::io_context& context, const std::string& address) {
  const auto [host, port] = parse_address(address);
  try {
    return {context, tcp::resolver(context).resolve(host, std::to_string(port)).begin()->endpoint()};
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(fmt::format("cannot listen on {}: {}", address, error.code().message()));
  }
}

std::list<Loop> start_loops(Shared& shared) {
  // The other half of the cores is for the writer and the readers.
  std::list<Loop> loops;
  for (unsigned count = std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U); count > 0; --count) {
    loops.emplace_back(shared);
  }
  return loops;
}

}  // namespace

class Server::Listener {
 public:
  Listener(Gateway& gateway, Options options)
      : shared_{gateway, std::move(options)},
        loops_(start_loops(shared_)),
        acceptor_(listen_on(loops_.front().context(), shared_.options.listen)),
        endpoint_(acceptor_.local_endpoint()) {
    asio::post(acceptor_.get_executor(), [this] { accept(); });
  }

  ~Listener() {  // NOLINT(bugprone-exception-escape): posting fails only when memory does.
    shared_.draining = true;
    asio::post(acceptor_.get_executor(), [this] { acceptor_.close(); });
    stopped_accepting_.get_future().wait();
    for (Loop& loop : loops_) loop.drain();
  }

  std::string url() const {
    return shared_.options.scheme() + "://" + Address{endpoint_.address().to_string(), endpoint_.port()}.text();
  }

 private:
  void accept() {
    if (!acceptor_.is_open()) return stopped_accepting_.set_value();
    if (++next_loop_ == loops_.end()) next_loop_ = loops_.begin();
    acceptor_.async_accept(next_loop_->context(), [this](error_code error, Socket socket) {
      if (!error) {
        std::ignore = socket.set_option(tcp::no_delay(true), error);
        next_loop_->adopt(std::move(socket));
      } else if (error != asio::error::operation_aborted) {
        // Most likely out of descriptors, which trying again at once would not mend.
        log(Level::kWarning, "accept_failed", {{"error", error.message()}});
        pause_.expires_after(kAcceptPause);
        return pause_.async_wait([this](error_code) { accept(); });
      }
      accept();
    });
  }

  Shared shared_;
  std::promise<void> stopped_accepting_;
  std::list<Loop> loops_;
  std::list<Loop>::iterator next_loop_ = loops_.begin();
  tcp::acceptor acceptor_;
  tcp::endpoint endpoint_;
  asio::steady_timer pause_{acceptor_.get_executor()};
};

Server::Server(Gateway& gateway, Options options)
    : listener_(std::make_unique<Listener>(gateway, std::move(options))) {}

Server::~Server() = default;

std::string Server::url() const { return listener_->url(); }

}  // namespace kslate::http
