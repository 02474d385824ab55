#include "engine/wait/wait_loop.h"

namespace kslate {

void WaitLoop::run(bool is_new_look) {
  if (is_new_look) ticket_ = services.wakeups.ticket();
  if (Check stop = pending->stop_in(*services.classes.catalog())) return abandon(std::move(*stop));
  std::optional<Pause> pause;
  try {
    pause = look();
  } catch (const std::exception&) {
    return fail(current_refusal());
  }
  if (!pause) return;
  if (!pause->until) return check_caller_and_run(false);
  services.wakeups.wait(pause->topic, ticket_, *pause->until, [self = shared_from_this()] { self->look_again(); });
}

void WaitLoop::check_caller_and_run(bool is_new_look) {
  // The reply can end the request before this returns.
  const auto self = shared_from_this();
  if (!pending->caller.is_connected()) return abandon({Code::kUnavailable, "the connection closed during the wait"});
  pending->caller.recheck_credential([self, is_new_look](const Refusal* refusal) {
    if (refusal != nullptr) return self->abandon(*refusal);
    self->post(is_new_look);
  });
}

void WaitLoop::post(bool is_new_look) {
  // In a lane of their own, an identity's many watchers neither delay its new requests nor count as their backlog.
  services.pool.post(pending->who().identity + "\nwaiting",
                     [self = shared_from_this(), is_new_look] { self->run(is_new_look); });
}

}  // namespace kslate
