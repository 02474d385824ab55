#include "engine/failure.h"
#include "engine/reading.h"
#include "engine/requests.h"
#include "engine/waiting.h"
#include "rules/decode.h"

namespace kslate {
namespace {

struct RecordWait : std::enable_shared_from_this<RecordWait> {
  RecordWait(Engine& on, PrincipalPtr by, Call asked, Engine::Done then)
      : engine(on), who(std::move(by)), call(std::move(asked)), done(std::move(then)) {}

  void look() {
    try {
      const uint64_t ticket = engine.wakeups().ticket();
      const Instant deadline = start + checked_wait(call.number("wait_seconds", 0));
      if (!has_come() && std::chrono::steady_clock::now() < deadline && !engine.wakeups().closed()) {
        return engine.wakeups().wait(call.record(), ticket, deadline,
                                     [self = shared_from_this()] { self->look_again(); });
      }
    } catch (const std::exception&) {
      return done(reply_of(current_refusal()));
    }
    engine.read(who, call, std::move(done));
  }

  bool has_come() const {
    Reading reading(engine.store(), engine.classes().catalog(), *who, call);
    if (call.op == Op::kGetRequest) return !read_request(reading).at("answer").is_null();
    const int64_t after = call.number("after", 0).value_or(0);
    const StatePtr state = reading.live_chain();
    return state && state->record_version > after;
  }

  void look_again() {
    engine.after_wait(*who, call, [self = shared_from_this()] { self->look(); }, done);
  }

  Engine& engine;
  PrincipalPtr who;
  Call call;
  Engine::Done done;
  Instant start = std::chrono::steady_clock::now();
};

}  // namespace

void await_record(Engine& engine, PrincipalPtr who, Call call, Engine::Done done) {
  std::make_shared<RecordWait>(engine, std::move(who), std::move(call), std::move(done))->look();
}

}  // namespace kslate
