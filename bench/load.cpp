// A closed-loop load generator: each answer starts the next write. run.py drives it, and reads its one line of JSON.

#include <fmt/format.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <vector>

#include "peer.h"

namespace bench {
namespace {

constexpr int kSilenceMilliseconds = 30000;

struct Plan {
  std::unique_ptr<Peer> (*connect)(int port);
  int port;
  Step step;
  std::string prefix;
  int records;
  int connections;
  int in_flight;
  /// The run ends at whichever of these comes first.
  int writes;
  std::chrono::duration<double> duration;
};

class Run {
 public:
  explicit Run(Plan plan) : plan_(std::move(plan)) {
    for (int index = 0; index < plan_.connections; ++index) {
      peers_.push_back(plan_.connect(plan_.port));
      epoll_event readable{EPOLLIN, {peers_.back().get()}};
      epoll_ctl(poller_, EPOLL_CTL_ADD, peers_.back()->wire.descriptor(), &readable);
    }
  }

  void go() {
    began_ = std::chrono::steady_clock::now();
    for (int index = 0; index < plan_.in_flight; ++index) start_next(*peers_[index % peers_.size()]);
    for (const auto& peer : peers_) peer->flush();
    std::array<epoll_event, 64> events{};
    while (std::ssize(milliseconds_) + failed_ < started_) {
      const int count = epoll_wait(poller_, events.data(), events.size(), kSilenceMilliseconds);
      if (count == 0) throw std::runtime_error("the server stopped answering");
      for (int index = 0; index < count; ++index) serve(*static_cast<Peer*>(events.at(index).data.ptr));
    }
    report();
  }

 private:
  std::chrono::duration<double> since(Instant start) const { return std::chrono::steady_clock::now() - start; }

  void start_next(Peer& peer) {
    if (started_ == plan_.writes || since(began_) > plan_.duration) return;
    const auto number = plan_.step == Step::kSeed ? started_ : random_() % plan_.records;
    ++started_;
    peer.start(plan_.step, fmt::format("{}-{}", plan_.prefix, number));
  }

  void serve(Peer& peer) {
    peer.receive([&](Instant sent, bool applied) {
      if (applied) {
        milliseconds_.push_back(since(sent).count() * 1000);
      } else {
        ++failed_;
      }
      start_next(peer);
    });
    peer.flush();
  }

  void report() {
    const double seconds = since(began_).count();
    if (milliseconds_.empty()) throw std::runtime_error("no write applied");
    std::ranges::sort(milliseconds_);
    const size_t applied = milliseconds_.size();
    fmt::print("{{\"rate\": {}, \"applied\": {}, \"failed\": {}, \"p50_ms\": {}, \"p99_ms\": {}}}\n",
               static_cast<double>(applied) / seconds, applied, failed_, milliseconds_[applied / 2],
               milliseconds_[applied * 99 / 100]);
  }

  Plan plan_;
  int poller_ = epoll_create1(0);
  std::vector<std::unique_ptr<Peer>> peers_;
  std::mt19937 random_{std::random_device()()};
  Instant began_;
  int started_ = 0;
  int failed_ = 0;
  std::vector<double> milliseconds_;
};

}  // namespace

const std::string& value() {
  static const std::string text = [] {
    constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    std::string letters(kValueBytes, ' ');
    std::mt19937 random{std::random_device()()};
    std::ranges::generate(letters, [&] { return kLetters[random() % kLetters.size()]; });
    return letters;
  }();
  return text;
}

}  // namespace bench

int main(int argc, char** argv) try {
  using bench::Step;
  const std::vector<std::string> word(argv, argv + argc);
  if (argc != 10) {
    fmt::print(stderr,
               "usage: {} kslate|etcd|redis PORT seed|put|append|keyed|read|agent PREFIX RECORDS CONNECTIONS "
               "IN_FLIGHT WRITES SECONDS\n",
               word[0]);
    return 2;
  }
  const std::map<std::string, Step> steps{{"seed", Step::kSeed},   {"put", Step::kPut},   {"append", Step::kAppend},
                                          {"keyed", Step::kKeyed}, {"read", Step::kRead}, {"agent", Step::kAgent}};
  const std::map<std::string, decltype(bench::Plan::connect)> systems{
      {"kslate", bench::kslate_peer}, {"etcd", bench::etcd_peer}, {"redis", bench::redis_peer}};
  bench::Run({systems.at(word[1]), std::stoi(word[2]), steps.at(word[3]), word[4], std::stoi(word[5]),
              std::stoi(word[6]), std::stoi(word[7]), std::stoi(word[8]),
              std::chrono::duration<double>(std::stod(word[9]))})
      .go();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "load: %s\n", error.what());
  return 1;
}
