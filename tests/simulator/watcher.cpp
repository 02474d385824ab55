#include "watcher.h"

#include <fmt/core.h>

#include "api/reads.h"
#include "findings.h"
#include "world.h"

namespace kslate::simulator {

Watcher::Watcher(Machine& machine, const Referee& referee, std::string id)
    : machine_(machine), referee_(referee), id_(std::move(id)) {
  connect_soon();
}

void Watcher::connect_soon() {
  world().after(world().up_to(500ms), [this] { connect(); });
}

void Watcher::connect() {
  if (!machine_.is_up()) return connect_soon();
  Call call{.op = op<api::Watch>(), .class_name = "jobs", .members = Json::object({{"cursor", cursor_}})};
  if (!id_.empty()) call.members.add("id", id_);
  machine_.call(kAuditor, std::move(call), [this](std::optional<Reply> reply) {
    if (!reply) return connect_soon();
    const bool is_void = cursor_ != "start" && restores_ != referee_.restores();
    if (reply->refusal.has_value() != is_void)
      fail("feed", is_void ? "a cursor has outlived a restore" : "a cursor was refused: " + reply->refusal->message);
    restores_ = referee_.restores();
    if (!is_void) return ask_for_more(reply->stream, machine_.life());
    cursor_ = "start";
    rows_passed_ = 0;
    connect_soon();
  });
}

void Watcher::ask_for_more(const Stream& stream, int life) {
  world().after(world().up_to(world().chance(0.02) ? 1s : 50ms), [=, this] {
    if (!machine_.is_up() || machine_.life() != life) return connect_soon();
    machine_.next_piece(stream, [=, this](std::optional<Piece> piece) {
      if (piece && piece->refusal) fail("feed", "a watch broke off: " + piece->refusal->message);
      if (!piece || piece->is_end) return connect_soon();
      for (const Event& event : piece->events) {
        take(event);
        // The connection may break within a piece.
        if (world().chance(0.002)) return connect_soon();
      }
      ask_for_more(stream, life);
    });
  });
}

size_t Watcher::next_row() const {
  const std::vector<LoggedRow>& rows = referee_.history.rows;
  const auto is_watched = [&](const std::string& record) {
    return id_.empty() ? record.starts_with("jobs/") : record == "jobs/" + id_;
  };
  size_t index = rows_passed_;
  while (index < rows.size() && !is_watched(rows[index].record)) ++index;
  return index;
}

void Watcher::take(const Event& event) {
  cursor_ = event.cursor;
  if (event.row.empty()) return;
  count("row watched");
  const size_t index = next_row();
  const std::vector<LoggedRow>& rows = referee_.history.rows;
  if (index >= rows.size() || parse_json(event.row).text("digest") != rows[index].digest)
    fail("feed", fmt::format("a watcher was to get row {}, and got {}", index + 1, event.row));
  rows_passed_ = index + 1;
}

void Watcher::require_caught_up() const {
  if (next_row() < referee_.history.rows.size())
    fail("feed", fmt::format("a watcher never got row {}", next_row() + 1));
}

}  // namespace kslate::simulator
