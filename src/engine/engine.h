#pragma once

#include "engine/services.h"

namespace kslate {

/// Carries out requests against one store, for any transport. Any thread may call it.
class Engine {
 public:
  static constexpr size_t kDefaultQueue = 4096;

  /// `max_queue` bounds the waiting writes, and each identity's waiting reads. Given a scheduler, it starts no threads.
  explicit Engine(std::unique_ptr<Store> store, size_t max_queue = kDefaultQueue, Rates rates = {},
                  Scheduler* scheduler = nullptr);

  /// Starts a request. It never waits for the store, and may call `deliver` before it returns. A write's payload is
  /// checked and hashed on the calling thread.
  void submit(Caller caller, Request request, Deliver deliver);
  /// Submits a request and waits for the reply.
  Reply run(Caller caller, Request request);

  Store& store() { return *store_; }
  Classes& classes() { return services_.classes; }
  Services& services() { return services_; }
  Wakeups& wakeups() { return services_.wakeups; }
  Metrics& metrics() { return services_.metrics; }

 private:
  std::unique_ptr<Store> store_;

  Services services_;
};

/// Waits for a stream's next piece.
Piece next_piece(const Stream& stream);

}  // namespace kslate
