#include "engine/engine.h"

#include <future>

#include "engine/handlers.h"
#include "model/limits.h"

namespace kslate {
namespace {

/// Soft limit on a page's size for a model. It leaves room for the page's last item.
constexpr size_t kModelPageBytes = limits::kModelAnswerBytes * 3 / 5;

/// Turns what `step` throws into the request's reply.
void or_refuse(Pending& pending, const auto& step) {
  try {
    step();
  } catch (const std::exception&) {
    pending.refuse(current_refusal());
  }
}

template <class Result>
Result wait_for(const auto& start) {
  const auto promise = std::make_shared<std::promise<Result>>();
  start([promise](Result result) { promise->set_value(std::move(result)); });
  return promise->get_future().get();
}

}  // namespace

Engine::Engine(std::unique_ptr<Store> store, size_t max_queue, Rates rates, Scheduler* scheduler)
    : store_(std::move(store)), services_(*store_, max_queue, rates, scheduler) {}

void Engine::submit(Caller caller, Request request, Deliver deliver) {
  if (request.by_model) caller.page_bytes = kModelPageBytes;
  const Handler& handler = handler_of(request.op);
  const auto pending = std::make_shared<Pending>(std::move(caller), std::move(request), std::move(deliver));
  or_refuse(*pending, [&] {
    const bool was_stopped = pending->stop_in(*services_.classes.catalog()).has_value();
    if (!was_stopped && handler.starts_at_once(services_, pending->request)) return handler.start(services_, pending);
    services_.pool.post_new(pending->who().identity, [this, &handler, pending, was_stopped] {
      or_refuse(*pending, [&] {
        // Another gateway may have lifted the stop just now.
        const Check stop = was_stopped ? pending->stop_in(*services_.classes.refresh()) : Check();
        if (stop) return pending->refuse(*stop);
        handler.start(services_, pending);
      });
    });
  });
}

Reply Engine::run(Caller caller, Request request) {
  return wait_for<Reply>([&](Deliver deliver) { submit(std::move(caller), std::move(request), std::move(deliver)); });
}

Piece next_piece(const Stream& stream) { return wait_for<Piece>(stream); }

}  // namespace kslate
