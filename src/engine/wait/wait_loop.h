#pragma once

#include "engine/services.h"

namespace kslate {

/// The loop of every request that waits: look at the store, and if there is nothing yet, sleep until something may have
/// changed, check that the caller is still connected and authenticated, and look again. It holds no thread while it
/// sleeps, and stays alive while any of its steps is running or scheduled.
class WaitLoop : public std::enable_shared_from_this<WaitLoop> {
 public:
  WaitLoop(Services& shared, PendingPtr asked) : services(shared), pending(std::move(asked)) {}
  virtual ~WaitLoop() = default;

  /// Takes a first look, on this thread, which must be the pool's.
  void start() { run(true); }

 protected:
  struct Pause {
    /// The class or record whose change ends the pause. If empty, no change does.
    std::string topic;
    /// When the pause ends at the latest. If absent, the loop only yields to other requests.
    std::optional<Instant> until;
  };
  /// The pause that only lets other requests go first.
  static Pause give_way() { return {}; }

  /// Runs on the pool, and may throw. Returns nothing once it has replied, or handed over to something that will come
  /// back through `look_again` or `go_on`.
  virtual std::optional<Pause> look() = 0;
  /// Handles a refusal that `look` threw.
  virtual void fail(Refusal refusal) { pending->refuse(std::move(refusal)); }
  /// Ends the wait because the caller has disconnected or been stopped, or its credential is no longer valid.
  virtual void abandon(Refusal refusal) { fail(std::move(refusal)); }

  /// Checks the caller, and has the pool look again. Any thread may call it.
  void look_again() { check_caller_and_run(true); }
  /// Has the pool go on with the last look. Any thread may call it.
  void go_on() { post(false); }

  /// Whether the engine is stopping, in which case `look` must not ask for another pause.
  bool is_closing() const { return services.wakeups.closed(); }

  Services& services;
  const PendingPtr pending;

 private:
  void run(bool is_new_look);
  void check_caller_and_run(bool is_new_look);
  void post(bool is_new_look);

  /// Taken before the look began, so that a change since then ends the next pause at once.
  uint64_t ticket_ = 0;
};

}  // namespace kslate
