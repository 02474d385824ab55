// Follows the store's log commit by commit, has the model judge each row, and holds the answers against the rows.
#pragma once

#include <deque>
#include <set>

#include "api/reply.h"
#include "model.h"
#include "store/store.h"

namespace kslate::simulator {

struct LoggedRow {
  std::string digest;
  std::string record;
  int64_t seq = 0;
};

/// All that the store must hold. A restore takes it back to what it was at the backup.
struct History {
  std::vector<LoggedRow> rows;
  std::set<std::string> digests;
  Model model;
  /// By order, how many of its steps were applied.
  std::map<size_t, size_t> applied;
};

class Referee {
 public:
  /// Returns the order's number.
  size_t add(Order order);
  const Order& order(size_t number) const { return orders_.at(number).order; }
  /// An order has reached the gateway, perhaps not for the first time.
  void note_arrival(size_t number);
  void judge_answer(size_t number, const Reply& reply);
  /// `least` is the version that the plan had when the read arrived.
  void judge_read(const std::string& record, int64_t least, const Reply& reply) const;
  void require_logged(const Json& receipt) const;

  /// A commit is writing to the disk, so its rows may turn up after a restart.
  void note_commit();
  /// Judges the rows that the store has gained.
  void follow(Store& store);
  /// Requires that a store which has just been opened has every row that it ever showed.
  void follow_after_start(Store& store);
  /// After a reboot or a restore a store can only guess how much time has passed, and its guess is taken over.
  void note_lost_time() { is_time_lost_ = true; }
  void go_back_to(const History& backup);
  int restores() const { return restores_; }

  History history;

 private:
  struct Tracked {
    Order order;
    Duration arrived{};
    Timestamp arrival_time;
    /// How many more times it may leave rows: its arrivals, less those that left rows or were said to have left none.
    int tries_open = 0;
  };

  Timestamp steady_time() const;
  void take_row(const Leaf& leaf, const std::optional<std::string>& payload, std::set<size_t>& orders);
  void close_try(size_t number);

  std::deque<Tracked> orders_;
  /// Each field's versions, in all histories.
  std::set<std::string> versions_;
  Timestamp steady_at_start_;
  Timestamp commit_time_;
  bool is_time_lost_ = true;
  int restores_ = 0;
};

}  // namespace kslate::simulator
