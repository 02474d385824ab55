#pragma once

#include "engine/engine.h"
#include "gateway/byte_budget.h"
#include "identity/authenticator.h"

namespace kslate {

/// What the transports of one process share. Any thread may use it.
struct Gateway {
  /// Submits the request that `decode` makes; `decode` may throw. If `request_bytes` is large, the request is decoded
  /// and checked on the engine's pool, so that it does not hold up a transport's thread.
  void submit(Caller caller, size_t request_bytes, std::function<Request()> decode, Deliver deliver);

  /// Counts a call that a transport has finished, and logs it if it was refused. `operation` and `who` are null if the
  /// call did not get as far as naming them.
  void account(Op operation, const Principal* who, const Check& refusal, Instant arrival);

  Engine& engine;
  const Authenticator& authenticator;
  RateLimit calls{0, std::chrono::seconds(1)};
  ByteBudget bytes;
};

}  // namespace kslate
