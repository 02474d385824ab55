#pragma once

#include <memory>

#include "api/reply.h"
#include "api/request.h"
#include "model/principal.h"

namespace kslate {

struct Catalog;

/// What a transport knows about who is calling.
struct Caller {
  PrincipalPtr who;
  /// Soft limit on a page's size, in bytes.
  size_t page_bytes = 4 << 20;
  /// Whether the caller is still connected. Waiting requests call it, from any thread.
  std::function<bool()> is_connected = [] { return true; };
  /// Called on any thread with the reason why the credential is no longer valid, or with null if it still is.
  using Rechecked = std::function<void(const Refusal*)>;
  std::function<void(Rechecked)> recheck_credential = [](const Rechecked& done) { done(nullptr); };
};

/// A request from its arrival until its one reply. Only one thread uses it at a time.
class Pending {
 public:
  Pending(Caller from, Request asked, Deliver deliver)
      : caller(std::move(from)), request(std::move(asked)), deliver_(std::move(deliver)) {}

  const Principal& who() const { return *caller.who; }
  /// STOPPED if a stop in the catalog covers the caller.
  Check stop_in(const Catalog& catalog) const;

  void reply(Reply reply);
  /// Replies with the refusal, which gets the request's record and field unless it names its own.
  /// It does nothing if there has been a reply, as when delivering that one threw.
  void refuse(Refusal refusal) {
    if (deliver_) reply(reply_of(located(std::move(refusal))));
  }
  Refusal located(Refusal refusal) const;

  Caller caller;
  Request request;

 private:
  Deliver deliver_;
};

using PendingPtr = std::shared_ptr<Pending>;

/// Converts the exception being handled into the caller's refusal. An unexpected exception is logged.
Refusal current_refusal();

}  // namespace kslate
