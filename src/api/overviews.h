#pragma once

#include "api/reads.h"

// The typed requests, and their answers, that sum up a whole class for someone who runs a fleet.
namespace kslate::api {

struct Board {
  static constexpr std::string_view kSchemaName = "Board";

  int64_t total = 0;
  /// How many tasks are in each state. An outdated one counts under its state too.
  std::map<std::string, int64_t> states;
  /// There are too many tasks to look at each, so the rest are counted as their index has them.
  bool approximate = false;
  /// The first few in each state, and of those that are outdated.
  std::vector<Record> tasks;
  /// Other records of the class that those need.
  std::vector<Record> needed;

  static void members(auto& self, auto&& visit) {
    visit("total", self.total);
    visit("states", always(self.states));
    visit("approximate", self.approximate);
    visit("tasks", always(self.tasks));
    visit("needed", always(self.needed));
  }
};

struct GetBoard {
  static constexpr Route kRoute{"get_board", "GET", "/v1/boards/{class}/{field}",
                                "Count a class's tasks by state, and show the first few in each."};
  using Answer = Board;

  std::vector<std::string> states;
  std::string holder;
  std::vector<std::string> fields;
  std::optional<int64_t> limit;

  Members members() {
    return {{{"states", "string", "Show only tasks in these states, separated by commas. All are counted."}, &states},
            {{"holder", "string", "Show only the tasks that this identity has claimed and not released."}, &holder},
            {kFields, &fields},
            {{"limit", "integer", "Tasks to show in each state: 20 by default, and at most 1,000.", false, 1}, &limit}};
  }
};

/// The refusals of one identity's writes that another's writes to one field caused.
struct Clash {
  static constexpr std::string_view kSchemaName = "Clash";

  /// This and `field` are empty if the write that caused them is gone, or hidden from the caller.
  std::string winner;
  std::string loser;
  std::string field_class;
  std::string field;
  std::string outcome;
  int64_t count = 0;
  /// These four name the latest of the refusals.
  std::string record;
  std::string epoch;
  int64_t seq = 0;
  Timestamp at;

  static void members(auto& self, auto&& visit) {
    visit("winner", self.winner);
    visit("loser", always(self.loser));
    visit("field_class", always(self.field_class));
    visit("field", self.field);
    visit("outcome", always(self.outcome));
    visit("count", self.count);
    visit("record", always(self.record));
    visit("epoch", always(self.epoch));
    visit("seq", self.seq);
    visit("at", self.at);
  }
};

struct Contention {
  static constexpr std::string_view kSchemaName = "Contention";

  int64_t refusals = 0;
  /// How many of those another write caused. One refusal can have several causes.
  int64_t collisions = 0;
  /// The most frequent first.
  std::vector<Clash> clashes;
  std::string next;

  static void members(auto& self, auto&& visit) {
    visit("refusals", self.refusals);
    visit("collisions", self.collisions);
    visit("clashes", always(self.clashes));
    visit("next", self.next);
  }
};

struct GetContention : Paged {
  static constexpr Route kRoute{"get_contention", "GET", "/v1/contention/{class}",
                                "Count whose writes got whose refused, newest first. Add up the pages."};
  using Answer = Contention;

  std::optional<Timestamp> since;

  Members members() {
    return {{{"since", "string", "Only refusals from this RFC 3339 time on."}, &since}, {kCursor, &cursor}};
  }
};

struct Undecided {
  static constexpr std::string_view kSchemaName = "Undecided";

  std::string record;
  std::string epoch;
  std::string field;
  /// When the request was made, or the record created.
  Timestamp at;
  std::optional<ShownRow> request;
  /// How many of the record's sources are in each state.
  std::map<std::string, int64_t> sources;

  static void members(auto& self, auto&& visit) {
    visit("record", always(self.record));
    visit("epoch", always(self.epoch));
    visit("field", always(self.field));
    visit("at", self.at);
    visit("request", self.request);
    visit("sources", always(self.sources));
  }
};

struct Reviews {
  static constexpr std::string_view kSchemaName = "Reviews";

  std::vector<Undecided> requests;
  int64_t request_count = 0;
  /// Records whose results wait for a decision that the caller may make.
  std::vector<Undecided> results;
  int64_t result_count = 0;

  static void members(auto& self, auto&& visit) {
    visit("requests", always(self.requests));
    visit("request_count", self.request_count);
    visit("results", always(self.results));
    visit("result_count", self.result_count);
  }
};

struct ListReviews {
  static constexpr Route kRoute{"list_reviews", "GET", "/v1/reviews/{class}",
                                "Count what waits for a decision in a class, and show the oldest."};
  using Answer = Reviews;

  std::optional<int64_t> limit;

  Members members() {
    return {
        {{"limit", "integer", "Requests, and results, to show: 100 by default, and at most 1,000.", false, 1}, &limit}};
  }
};

}  // namespace kslate::api
