#pragma once

#include "machine.h"

namespace kslate::simulator {

/// Follows the feed through every outage, and fails unless it gets each row once and in order.
class Watcher {
 public:
  /// Watches one job or, with no id, all of them.
  Watcher(Machine& machine, const Referee& referee, std::string id);
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher() = default;

  /// Fails unless it has had every row.
  void require_caught_up() const;

 private:
  void connect_soon();
  void connect();
  void ask_for_more(const Stream& stream, int life);
  void take(const Event& event);
  /// The index of the next row that it must get, or the log's size.
  size_t next_row() const;

  Machine& machine_;
  const Referee& referee_;
  std::string id_;
  std::string cursor_ = "start";
  /// How many restores there had been when it got the cursor.
  int restores_ = 0;
  size_t rows_passed_ = 0;
};

}  // namespace kslate::simulator
