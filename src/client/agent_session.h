#pragma once

#include <map>

#include "base/guarded.h"
#include "base/threads.h"
#include "client/client.h"

namespace kslate {

/// One agent among several that share a credential. Its calls get a label and an instance of its own, the fences of its
/// claims, and safe retries. Its claims are renewed in the background, and released on destruction. Any thread may call
/// it.
class AgentSession {
 public:
  using Connect = std::function<std::unique_ptr<Client>()>;

  /// `connect` is asked for each call, and may throw.
  explicit AgentSession(Connect connect);
  ~AgentSession();

  /// Sends a call. Getting no answer is returned as a refusal too.
  Reply send(Call call);

  /// The definition of the call's field in its class; empty if the class cannot be read. The class is asked for
  /// again only after a refusal, which a change of policy may have caused.
  Json field_of(const Call& call) const;

 private:
  /// A record and a task field.
  using Task = std::pair<std::string, std::string>;

  struct HeldClaim {
    int64_t version = 0;
    /// The members by which a renewal or release names the claim.
    Json members;
    Duration lease{};
    /// When to renew next; never, once the claim is lost. A lost claim's fence stays until the agent claims or
    /// releases, so that a late write is refused.
    std::chrono::steady_clock::time_point renew_at;
  };

  Reply forward(const Call& call) const;
  Reply with_retries(Call call) const;
  Reply claim(Call call);
  Reply release(Call call);
  void add_fences(const std::string& record, Json& body);
  void set_instance(const Task& task, Json& body) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void give_up(const Task& task, const HeldClaim& claim) const;
  Duration renew_due();

  Connect connect_;
  std::string name_;
  /// The class that `field_of` read last.
  mutable Guarded<std::shared_ptr<const Json>> known_class_;
  /// Held through renewals and releases, so that one never overtakes the other.
  Mutex mutex_;
  std::map<Task, HeldClaim> claims_ ABSL_GUARDED_BY(mutex_);
  std::optional<Repeater> renewer_;
};

}  // namespace kslate
