#include "identity/issuer_keys.h"

#include <fmt/format.h>

#include "base/address.h"
#include "base/text.h"
#include "log/log.h"
#include "model/refusal.h"
#include "net/pem.h"

namespace kslate {
namespace {

constexpr std::chrono::seconds kFetchLimit{5};
constexpr size_t kDocumentBytes = 1 << 20;
constexpr Duration kRetry = std::chrono::seconds(5);
constexpr size_t kWaiters = 1024;
/// Anybody can cause a refetch by making up a key id, so each takes one of a few permits.
constexpr int kPermits = 3;
constexpr std::chrono::seconds kPermitReturns{2};

}  // namespace

bool is_safe_for_keys(const std::string& url) { return url.starts_with("https://") || net::is_loopback(url); }

IssuerKeys::IssuerKeys(std::string url, std::string ca_file, Duration refresh)
    : url_(std::move(url)), ca_file_(std::move(ca_file)), refresh_(refresh), thread_([this] { serve(); }) {}

IssuerKeys::~IssuerKeys() {
  const Lock lock(mutex_);
  stopping_ = true;
  wake_.notify_all();
}

bool IssuerKeys::take_permit(int to_leave) {
  const Instant now = std::chrono::steady_clock::now();
  const Instant rested_at = std::max(rested_at_, now) + kPermitReturns;
  if (rested_at > now + (kPermits - to_leave) * kPermitReturns) return false;
  rested_at_ = rested_at;
  return true;
}

void IssuerKeys::refetch(bool missed_before, Done done) {
  Lock lock(mutex_);
  if (for_next_fetch_.size() + for_this_fetch_.size() >= kWaiters) {
    throw Refusal(Code::kOverloaded, "too many calls wait for the issuer's keys; retry shortly");
  }
  // A fetch under way may have been answered before the key that is wanted was published.
  const bool awaits_first_keys = fetching_ && !keys();
  if (!awaits_first_keys && (!for_next_fetch_.empty() || take_permit(missed_before ? 1 : 0))) {
    for_next_fetch_.push_back(std::move(done));
    wake_.notify_all();
  } else if (fetching_) {
    for_this_fetch_.push_back(std::move(done));
  } else {
    const bool answered = answered_;
    lock.unlock();
    done(answered ? Outcome::kRecent : Outcome::kFailed);
  }
}

void IssuerKeys::serve() {
  Lock lock(mutex_);
  while (!stopping_ || !for_next_fetch_.empty()) {
    for_this_fetch_ = std::exchange(for_next_fetch_, {});
    fetching_ = true;
    lock.unlock();
    const bool answered = !stopping_ && fetch();
    lock.lock();
    fetching_ = false;
    answered_ = answered;
    const std::vector<Done> waiters = std::exchange(for_this_fetch_, {});
    lock.unlock();
    for (const Done& done : waiters) done(answered ? Outcome::kFetched : Outcome::kFailed);
    lock.lock();
    wake_.wait_for(lock, answered ? refresh_ : std::min(refresh_, kRetry),
                   [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return stopping_ || !for_next_fetch_.empty(); });
  }
}

bool IssuerKeys::fetch() try {
  const Json configuration = get(without_closing_slashes(url_) + "/.well-known/openid-configuration");
  if (configuration.text("issuer") != url_) {
    throw std::runtime_error(fmt::format("it calls itself {}; --oidc-issuer must match that exactly",
                                         in_quotes(configuration.text("issuer"))));
  }
  const std::string& keys_url = configuration.at("jwks_uri").as_string();
  if (!keys_url.starts_with("https://") && !(net::is_loopback(url_) && net::is_loopback(keys_url))) {
    throw std::runtime_error("its jwks_uri is not an https:// URL");
  }
  const auto keys = std::make_shared<const KeySet>(get(keys_url));
  if (keys->size() == 0) throw std::runtime_error("it publishes no usable RSA or EC key");
  keys_.set(keys);
  log(Level::kDebug, "oidc_keys_loaded", {{"issuer", url_}, {"count", keys->size()}});
  return true;
} catch (const std::exception& error) {
  log(Level::kWarning, "oidc_keys_failed", {{"issuer", url_}, {"error", printable(error.what())}});
  return false;
}

Json IssuerKeys::get(const std::string& url) {
  const net::Response response = session_.send({.url = url,
                                                .headers = {{"User-Agent", "kslate"}},
                                                .tls = {net::read_authorities(ca_file_)},
                                                .timeout = kFetchLimit,
                                                .max_bytes = kDocumentBytes,
                                                .wanted = [this] { return !stopping_; }});
  if (response.status != 200) throw std::runtime_error(fmt::format("{} answered HTTP {}", url, response.status));
  return parse_json(response.body);
}

}  // namespace kslate
