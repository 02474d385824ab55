#include "agents/guard/gateway_link.h"

#include <fmt/format.h>

#include "base/crypto.h"

namespace kslate::agents {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr Duration kCallTimeout = 3s;
constexpr Duration kSlowFailure = 1s;
constexpr Duration kRest = 10s;
constexpr size_t kKeyBytes = 16;
constexpr size_t kMostIdle = 64;

bool is_outage(const Reply& reply) {
  return reply.refused_with(Code::kUnavailable) || reply.refused_with(Code::kOutcomeUnknown) ||
         reply.refused_with(Code::kOverloaded) || reply.refused_with(Code::kUnauthenticated);
}

}  // namespace

class GatewayLink::AgentClient final : public Client {
 public:
  AgentClient(GatewayLink& link, std::string agent) : link_(link), agent_(std::move(agent)) {}

  Reply send(const Call& call, const Sink& /*sink*/) override { return link_.send(agent_, call); }

 private:
  GatewayLink& link_;
  std::string agent_;
};

std::unique_ptr<Client> GatewayLink::client_for(std::string agent) {
  return std::make_unique<AgentClient>(*this, std::move(agent));
}

std::unique_ptr<Client> GatewayLink::borrow(const std::string& agent) {
  const Lock lock(mutex_);
  if (auto idle = idle_.extract(agent)) return std::move(idle.mapped());
  return client_of(gateway_.locate(), agent, kCallTimeout);
}

Reply GatewayLink::send(const std::string& agent, Call call) {
  const Steady::time_point start = Steady::now();
  if (const Lock lock(mutex_); start < retry_at_) throw std::runtime_error(failure_);
  if (call.op->writes()) call.idempotency_key = random_hex(kKeyBytes);
  // The second attempt finds, or starts, a gateway that has moved.
  for (bool is_last = false;; is_last = true) {
    try {
      std::unique_ptr<Client> client = borrow(agent);
      Reply reply = client->send(call, {});
      if (is_outage(reply)) throw std::runtime_error("the gateway says: " + reply.refusal->message);
      const Lock lock(mutex_);
      if (idle_.size() == kMostIdle) idle_.clear();
      idle_.emplace(agent, std::move(client));
      return reply;
    } catch (const std::runtime_error& error) {
      const Lock lock(mutex_);
      idle_.clear();
      // The client's advice on flags does not apply here.
      failure_ = error.what();
      failure_.resize(std::min(failure_.find(". Is the gateway"), failure_.size()));
      const bool is_slow = Steady::now() - start > kSlowFailure;
      if (is_slow) retry_at_ = Steady::now() + kRest;
      if (is_slow || is_last) throw std::runtime_error(failure_);
    }
  }
}

}  // namespace kslate::agents
