#include <fmt/format.h>

#include "base/text.h"
#include "engine/failure.h"
#include "engine/reading.h"
#include "engine/rows.h"
#include "engine/waiting.h"
#include "rules/decode.h"

namespace kslate {
namespace {

constexpr std::chrono::seconds kHeartbeat{15};

/// All that a watcher costs between rows: a position. Each piece is read from the store when the last has been sent.
class Watch : public std::enable_shared_from_this<Watch> {
 public:
  Watch(Engine& engine, PrincipalPtr who, Call call) : engine_(engine), who_(std::move(who)), call_(std::move(call)) {
    const Reading admitted(engine.store(), engine.classes().catalog(), *who_, call_);
    if (const std::string id = call_.parameter("id"); !id.empty()) {
      check_id(id);
      record_ = record_name(call_.class_name, id);
    }
    const std::string cursor = call_.parameter("cursor");
    const int64_t end = engine.store().log_end();
    position_ = cursor.empty() ? end : cursor == "start" ? 0 : parse_integer(cursor).value_or(-1);
    if (position_ < 0 || position_ > end) throw foreign_cursor();
  }

  void next(Deliver deliver) {
    deliver_ = std::move(deliver);
    quiet_since_ = std::chrono::steady_clock::now();
    // An id without data lets a client that has seen no row yet reconnect without a gap.
    if (!std::exchange(opened_, true)) return send({.body = fmt::format(": watching\nid: {}\n\n", position_)});
    look_again();
  }

 private:
  void send(Reply piece) { std::exchange(deliver_, {})(std::move(piece)); }

  void look_again() {
    const auto self = shared_from_this();
    engine_.after_wait(call_, [self] { self->look(); }, [self](const Reply&) { self->send({}); });
  }

  void look() {
    try {
      const uint64_t ticket = engine_.wakeups().ticket();
      const ClassPtr definition = engine_.classes().catalog()->require(call_.class_name);
      const Access access(*definition, *who_);
      if (engine_.wakeups().closed() || !access.admitted()) return send({});

      const int64_t end = engine_.store().log_end();
      std::string events = position_ < end ? read_events(end) : "";
      if (events.empty() && std::chrono::steady_clock::now() >= quiet_since_ + kHeartbeat) events = ": waiting\n\n";
      if (!events.empty()) return send({.body = std::move(events)});
      if (position_ < end) return look_again();
      engine_.wakeups().wait(record_.empty() ? call_.class_name : record_, ticket, quiet_since_ + kHeartbeat,
                             [self = shared_from_this()] { self->look_again(); });
    } catch (const std::exception&) {
      send(reply_of(current_refusal()));
    }
  }

  std::string read_events(int64_t end) {
    Reading reading(engine_.store(), engine_.classes().catalog(), *who_, call_);
    const LogPage page = engine_.store().log({call_.class_name, record_, position_ + 1, end});
    std::string events;
    for (const auto& [position, stored] : page.rows) {
      const CheckedRow checked = check_logged(engine_.store(), stored);
      if (reading.shows(checked.row)) events += fmt::format("id: {}\ndata: {}\n\n", position, compact(checked.shown()));
    }
    position_ = page.reached;
    return events;
  }

  Engine& engine_;
  PrincipalPtr who_;
  Call call_;
  std::string record_;
  int64_t position_ = 0;
  bool opened_ = false;
  Instant quiet_since_;
  Deliver deliver_;
};

}  // namespace

Stream watch(Engine& engine, PrincipalPtr who, Call call) {
  return [watcher = std::make_shared<Watch>(engine, std::move(who), std::move(call))](Deliver deliver) {
    watcher->next(std::move(deliver));
  };
}

}  // namespace kslate
