#include <fmt/format.h>

#include "base/text.h"
#include "engine/cursors.h"
#include "engine/failure.h"
#include "engine/reading.h"
#include "engine/record_log.h"
#include "engine/rows.h"
#include "engine/waiting.h"
#include "rules/decode.h"

namespace kslate {
namespace {

constexpr std::chrono::seconds kHeartbeat{15};

/// All that a watcher costs between rows: a position. Each piece is made when the last has been sent: from the
/// class's shared tail if the watcher has caught up, and else from the store.
class Watch : public std::enable_shared_from_this<Watch> {
 public:
  Watch(Engine& engine, PrincipalPtr who, Call call) : engine_(engine), who_(std::move(who)), call_(std::move(call)) {
    const Reading admitted(engine.store(), engine.classes().catalog(), *who_, call_);
    if (const std::string id = call_.parameter("id"); !id.empty()) {
      check_id(id);
      record_ = record_name(call_.class_name, id);
    }
    tail_ = engine.tails().of(*admitted.definition);
    prefix_ = cursor_prefix(engine.store());
    const std::string cursor = call_.parameter("cursor");
    const int64_t end = engine.store().log_end();
    position_ = cursor.empty()      ? end
                : cursor == "start" ? 0
                                    : parse_integer(without_prefix(cursor, prefix_)).value_or(-1);
    if (position_ < 0 || position_ > end) throw foreign_cursor();
  }

  void next(Deliver deliver) {
    deliver_ = std::move(deliver);
    quiet_since_ = std::chrono::steady_clock::now();
    // An id without data lets a client that has seen no row yet reconnect without a gap.
    if (!std::exchange(opened_, true))
      return send({.body = fmt::format(": watching\nid: {}{}\n\n", prefix_, position_)});
    look_again();
  }

 private:
  void send(Reply piece) { std::exchange(deliver_, {})(std::move(piece)); }

  void look_again() {
    const auto self = shared_from_this();
    engine_.after_wait(*who_, call_, [self] { self->look(); }, [self](const Reply&) { self->send({}); });
  }

  void look() {
    try {
      const uint64_t ticket = engine_.wakeups().ticket();
      const ClassPtr definition = engine_.classes().catalog()->require(call_.class_name);
      const Access access(*definition, *who_);
      if (engine_.wakeups().closed() || !access.admitted()) return send({});

      const auto [end, rows, prefix] = tail_->after(position_, *definition);
      if (prefix != prefix_) return send({});
      std::string events = position_ >= end ? "" : rows ? shared_events(*rows, access, end) : read_events(end);
      if (events.empty() && std::chrono::steady_clock::now() >= quiet_since_ + kHeartbeat) events = ": waiting\n\n";
      if (!events.empty()) return send({.body = std::move(events)});
      if (position_ < end) return look_again();
      engine_.wakeups().wait(record_.empty() ? call_.class_name : record_, ticket, quiet_since_ + kHeartbeat,
                             [self = shared_from_this()] { self->look_again(); });
    } catch (const std::exception&) {
      send(reply_of(current_refusal()));
    }
  }

  std::string event_of(int64_t position, std::string_view row) const {
    return fmt::format("id: {}{}\ndata: {}\n\n", prefix_, position, row);
  }

  std::string shared_events(const LoggedRows& rows, const Access& access, int64_t end) {
    std::string events;
    for (const auto& logged : rows) {
      const bool is_watched = record_.empty() || logged->row.record == record_;
      if (is_watched && access.can_see(logged->row)) events += event_of(logged->position, logged->text);
    }
    position_ = end;
    return events;
  }

  std::string read_events(int64_t end) {
    Reading reading(engine_.store(), engine_.classes().catalog(), *who_, call_);
    const LogPage page = record_.empty() ? engine_.store().log({call_.class_name, position_ + 1, end})
                                         : log_of_record(engine_.store(), record_, position_, end);
    std::string events;
    for (const auto& [position, stored] : page.rows) {
      const CheckedRow checked = check_logged(engine_.store(), stored);
      if (reading.shows(checked.row)) events += event_of(position, compact(checked.shown()));
    }
    position_ = page.reached;
    return events;
  }

  Engine& engine_;
  PrincipalPtr who_;
  Call call_;
  std::string record_;
  std::shared_ptr<LogTail> tail_;
  std::string prefix_;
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
