#pragma once

#include "engine/read/reading.h"

namespace kslate {

using StartRead = void (*)(Services&, const PendingPtr&);

/// Starts the read once `has_come` is true for the request's record, or when the wait is over.
void await_change(Services& services, const PendingPtr& pending, std::chrono::seconds wait,
                  bool (*has_come)(Reading&, Request&), StartRead start_read);

/// Calls `Start`, first waiting for `HasCome` if the typed request has `wait_seconds`.
template <class Typed, auto HasCome, StartRead Start>
void start_awaiting(Services& services, const PendingPtr& pending) {
  const auto* typed = std::any_cast<Typed>(&pending->request.typed);
  if (typed == nullptr || !typed->wait_seconds) return Start(services, pending);
  const auto has_come = [](Reading& reading, Request& request) { return HasCome(reading, request.as<Typed>()); };
  await_change(services, pending, std::chrono::seconds(*typed->wait_seconds), has_come, Start);
}

}  // namespace kslate
