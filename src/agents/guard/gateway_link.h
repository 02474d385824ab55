#pragma once

#include <atomic>

#include "agents/project/project.h"
#include "base/mutex.h"

namespace kslate::agents {

/// The guard's way to the project's gateway. Any thread may call it. Every call is answered or fails within seconds.
class GatewayLink {
 public:
  explicit GatewayLink(Project project) : gateway_(std::move(project)) {}

  /// A client that calls as that agent or, given no name, as the person. It throws std::runtime_error if the gateway
  /// cannot serve the call.
  std::unique_ptr<Client> client_for(std::string agent);

 private:
  class AgentClient;

  Reply send(const std::string& agent, Call call);
  std::unique_ptr<Client> borrow(const std::string& agent);

  Mutex mutex_;
  ProjectGateway gateway_ ABSL_GUARDED_BY(mutex_);
  /// Connections that no call is using, by agent.
  std::multimap<std::string, std::unique_ptr<Client>> idle_ ABSL_GUARDED_BY(mutex_);
  /// After a failure that took long, calls fail at once for a while, so that hooks stay quick.
  std::chrono::steady_clock::time_point retry_at_ ABSL_GUARDED_BY(mutex_);
  std::string failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kslate::agents
