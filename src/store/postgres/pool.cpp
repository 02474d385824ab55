#include "store/postgres/pool.h"

#include <absl/cleanup/cleanup.h>

#include <thread>

#include "log/log.h"
#include "model/refusal.h"

namespace kslate::postgres {
namespace {

using namespace std::chrono_literals;

constexpr size_t kConnections = 8;
constexpr int kAttempts = 5;
/// No new attempt starts later than this after the first.
constexpr auto kRetryWindow = 3s;
constexpr Duration kFirstBackoff = 50ms;
constexpr Duration kLongestBackoff = 1s;

constexpr std::string_view kSerializationFailure = "40001";
constexpr std::string_view kDeadlock = "40P01";

auto steady_now() { return std::chrono::steady_clock::now(); }

/// The cause goes only to the log, since it names hosts and users that callers must not see.
Refusal unavailable() {
  return {Code::kUnavailable, "the database is unavailable, and nothing was written; retry shortly"};
}

}  // namespace

Pool::Pool(std::string url, std::function<void(Connection&)> greet)
    : url_(std::move(url)), greet_(std::move(greet)), last_success_(steady_now()) {
  idle_.push_back(open());
}

std::unique_ptr<Connection> Pool::open() const {
  return std::make_unique<Connection>(url_, [this] {
    const Lock lock(mutex_);
    return is_silent();
  });
}

bool Pool::is_silent() const { return steady_now() - last_success_ > kSilenceLimit; }

void Pool::use(const std::function<void(Connection&)>& work) {
  thread_local std::pair<const Pool*, Connection*> in_hand;
  if (in_hand.first == this) return work(*in_hand.second);
  const Instant start = steady_now();
  for (int attempt = 1;; ++attempt) {
    std::unique_ptr<Connection> connection = take();
    try {
      const absl::Cleanup lending = [&] { give_back(std::move(connection)); };
      if (!connection || !connection->reset()) connection = connect();
      const absl::Cleanup lent = [outer = std::exchange(in_hand, {this, connection.get()})] { in_hand = outer; };
      work(*connection);
      return note_outcome(nullptr);
    } catch (const Error& error) {
      const bool mendable = error.lost || error.sqlstate == kSerializationFailure || error.sqlstate == kDeadlock ||
                            error.sqlstate == kReadOnly;
      if (!mendable || attempt == kAttempts || steady_now() - start > kRetryWindow) {
        note_outcome(&error);
        throw unavailable();
      }
      std::this_thread::sleep_for(attempt * 5ms);
    }
  }
}

std::unique_ptr<Connection> Pool::take() {
  Lock lock(mutex_);
  // While the database hangs, one caller waits for it and the others are refused at once.
  if (failing_ && is_silent() && lent_ > 0) throw unavailable();
  returned_.wait(lock, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return lent_ < kConnections; });
  ++lent_;
  if (idle_.empty()) return nullptr;
  std::unique_ptr<Connection> connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

void Pool::give_back(std::unique_ptr<Connection> connection) {
  const bool usable = connection && connection->reset();
  const Lock lock(mutex_);
  if (usable) {
    idle_.push_back(std::move(connection));
  } else {
    // Whatever broke this connection may have broken the idle ones too, and each would cost a caller a time-out.
    idle_.clear();
  }
  --lent_;
  returned_.notify_one();
}

std::unique_ptr<Connection> Pool::connect() {
  Lock lock(mutex_);
  if (steady_now() < next_connect_) throw unavailable();
  // While the database is down, one caller tries it and the others are refused at once.
  if (backoff_ > Duration::zero()) next_connect_ = Instant::max();
  lock.unlock();
  try {
    auto connection = open();
    greet_(*connection);
    const Lock succeeded(mutex_);
    backoff_ = {};
    next_connect_ = {};
    return connection;
  } catch (const Error& error) {
    note_outcome(&error);
    const Lock failed(mutex_);
    backoff_ = std::clamp(backoff_ * 2, kFirstBackoff, kLongestBackoff);
    next_connect_ = steady_now() + backoff_;
    throw unavailable();
  }
}

void Pool::note_outcome(const Error* failure) {
  const Lock lock(mutex_);
  if (failure == nullptr) {
    if (failing_) log(Level::kInfo, "store_recovered");
    last_success_ = steady_now();
  } else if (!failing_) {
    log(Level::kError, "store_failed", {{"error", failure->what()}});
  }
  failing_ = failure != nullptr;
}

bool Pool::healthy() const {
  const Lock lock(mutex_);
  return !failing_ && !is_silent();
}

}  // namespace kslate::postgres
