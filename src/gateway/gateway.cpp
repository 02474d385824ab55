#include "gateway/gateway.h"

#include "log/log.h"

namespace kslate {
namespace {

constexpr size_t kSmallRequestBytes = 16 << 10;
constexpr int kFirstServerError = 500;

void decode_and_submit(Engine& engine, Caller caller, const std::function<Request()>& decode, Deliver deliver) {
  Request request;
  try {
    request = decode();
  } catch (const std::exception&) {
    return deliver(reply_of(current_refusal()));
  }
  engine.submit(std::move(caller), std::move(request), std::move(deliver));
}

}  // namespace

void Gateway::submit(Caller caller, size_t request_bytes, std::function<Request()> decode, Deliver deliver) {
  if (!calls.take(caller.who->identity))
    return deliver(reply_of({Code::kOverloaded, "this identity is past its rate limit; slow down and retry"}));
  if (request_bytes <= kSmallRequestBytes)
    return decode_and_submit(engine, std::move(caller), decode, std::move(deliver));
  try {
    engine.services().pool.post_new(caller.who->identity, [this, caller, decode = std::move(decode), deliver] {
      decode_and_submit(engine, caller, decode, deliver);
    });
  } catch (const Refusal& refusal) {
    deliver(reply_of(refusal));
  }
}

void Gateway::account(Op operation, const Principal* who, const Check& refusal, Instant arrival) {
  const std::string_view name = operation != nullptr ? operation->name : "none";
  const auto taken = std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - arrival);
  engine.metrics().count_request(name, refusal ? kind_of(refusal->code).name : "OK", taken);
  if (!refusal) return;
  const ErrorKind& kind = kind_of(refusal->code);
  // The message is left out, since it can quote what the caller sent.
  log(kind.http_status >= kFirstServerError ? Level::kError : Level::kInfo, "refused",
      {{"operation", name},
       {"error", kind.name},
       {"identity", who != nullptr ? Json(who->identity) : Json()},
       {"record", refusal->details.text("record")},
       {"field", refusal->details.text("field")}});
}

}  // namespace kslate
