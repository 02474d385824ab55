#pragma once

#include <map>

#include "base/mutex.h"
#include "base/threads.h"
#include "client/client.h"

namespace kslate {

/// One agent among several that share a credential. Its calls get a label and an instance of its own, the fences of
/// its claims, and safe retries. Its claims are renewed while it lives, and released when it goes. Any thread may call
/// it.
class AgentSession {
 public:
  using Connect = std::function<std::unique_ptr<Client>()>;

  /// `connect` is asked for each call, and may throw.
  explicit AgentSession(Connect connect);
  ~AgentSession();

  /// Getting no answer is a refusal too.
  Reply send(Call call);

  /// The field as its class describes it; empty if that cannot be read.
  Json field_of(const Call& call) const;

 private:
  /// A record and a task field.
  using Task = std::pair<std::string, std::string>;

  struct HeldClaim {
    int64_t version = 0;
    /// The members by which a renewal or release names it.
    Json members;
    Duration lease{};
    /// Never, once it is lost. Its fence stays, so that a late write is refused, until the agent claims or releases.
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
  /// Held through renewals and releases, so that one never overtakes the other.
  Mutex mutex_;
  std::map<Task, HeldClaim> claims_ ABSL_GUARDED_BY(mutex_);
  std::optional<Repeater> renewer_;
};

}  // namespace kslate
