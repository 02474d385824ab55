#include "engine/wait/watch.h"

#include "api/reads.h"
#include "base/text.h"
#include "engine/chains/rows.h"
#include "engine/read/cursors.h"
#include "engine/read/reading.h"
#include "engine/wait/record_log.h"
#include "engine/wait/wait_loop.h"

namespace kslate {
namespace {

constexpr std::chrono::seconds kHeartbeat{15};

/// One watch. Between rows it keeps only a position. Each piece is made once the previous one has been sent: from the
/// class's shared tail if the watcher has caught up, and else from the store.
class Watcher final : public WaitLoop {
 public:
  Watcher(Services& shared, PendingPtr asked) : WaitLoop(shared, std::move(asked)) {
    // Making a Reading checks the caller's role.
    const Reading reading(services, *pending);
    const auto& [id, cursor] = pending->request.as<api::Watch>();
    if (!id.empty()) {
      check_id(id);
      record_ = record_name(class_name(), id);
    }
    tail_ = services.tails.of(*reading.definition);
    prefix_ = cursor_prefix(services.store);
    const int64_t end = services.store.log_end();
    position_ = cursor.empty() ? end : position_of(cursor);
    if (position_ < 0 || position_ > end) throw foreign_cursor();
  }

  void next(std::function<void(Piece)> deliver) {
    deliver_ = std::move(deliver);
    quiet_since_ = std::chrono::steady_clock::now();
    // A cursor without a row lets a client that has seen no row yet reconnect without a gap.
    if (!std::exchange(opened_, true)) {
      send({.events = {event_at(position_, "")}});
      return;
    }
    look_again();
  }

 private:
  std::optional<Pause> look() override {
    if (is_closing()) return send({.is_end = true});
    const auto [end, shared_rows, prefix] = tail_->after(position_, *services.classes.catalog()->require(class_name()));
    // The roles are read after the rows, so that a row is never shown under a policy that is older than it.
    const ClassPtr definition = services.classes.catalog()->require(class_name());
    const Access access(*definition, pending->who());
    if (!access.admitted() || prefix != prefix_) return send({.is_end = true});
    Piece piece;
    if (position_ < end) piece.events = shared_rows ? take_shared(*shared_rows, access, end) : take_stored(end);
    if (!piece.events.empty() || std::chrono::steady_clock::now() >= quiet_since_ + kHeartbeat)
      return send(std::move(piece));
    if (position_ < end) return give_way();
    return Pause{record_.empty() ? class_name() : record_, quiet_since_ + kHeartbeat};
  }

  void fail(Refusal refusal) override { send({.refusal = std::move(refusal)}); }
  void abandon(Refusal /*refusal*/) override { send({.is_end = true}); }

  std::nullopt_t send(Piece piece) {
    std::exchange(deliver_, {})(std::move(piece));
    return std::nullopt;
  }

  const std::string& class_name() const { return pending->request.target.class_name; }

  /// The log position that a cursor names; negative if the cursor is invalid.
  int64_t position_of(const std::string& cursor) const {
    return cursor == "start" ? 0 : parse_integer(without_prefix(cursor, prefix_)).value_or(-1);
  }

  Event event_at(int64_t position, std::string row) const {
    return {prefix_ + std::to_string(position), std::move(row)};
  }

  std::vector<Event> take_shared(const LoggedRows& rows, const Access& access, int64_t end) {
    std::vector<Event> events;
    for (const auto& logged : rows) {
      const bool is_watched = record_.empty() || logged->row.record == record_;
      if (is_watched && access.can_see(logged->row)) events.push_back(event_at(logged->position, logged->text));
    }
    position_ = end;
    return events;
  }

  std::vector<Event> take_stored(int64_t end) {
    Reading reading(services, *pending);
    const LogPage page = record_.empty() ? services.store.log({class_name(), position_ + 1, end})
                                         : log_of_record(services.store, record_, position_, end);
    std::vector<Event> events;
    for (const auto& [position, stored] : page.rows) {
      const CheckedRow checked = check_logged(services.store, stored);
      if (reading.shows(checked.row)) events.push_back(event_at(position, compact(checked.shown())));
    }
    position_ = page.reached;
    return events;
  }

  /// The watched record; empty if the whole class is watched.
  std::string record_;
  std::shared_ptr<LogTail> tail_;
  std::string prefix_;
  int64_t position_ = 0;
  bool opened_ = false;
  Instant quiet_since_;
  std::function<void(Piece)> deliver_;
};

}  // namespace

void start_watch(Services& services, const PendingPtr& pending) {
  const auto watcher = std::make_shared<Watcher>(services, pending);
  pending->reply({.stream = [watcher](std::function<void(Piece)> deliver) { watcher->next(std::move(deliver)); }});
}

}  // namespace kslate
