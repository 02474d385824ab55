#include "referee.h"

#include <fmt/core.h>

#include "findings.h"
#include "world.h"

namespace kslate::simulator {
namespace {

/// The payloads of the rows of jobs, by position.
std::map<int64_t, std::optional<std::string>> payloads_of(Store& store, int64_t first, int64_t last) {
  std::map<int64_t, std::optional<std::string>> payloads;
  while (first <= last) {
    LogPage page = store.log({"jobs", first, last});
    for (auto& [position, row] : page.rows) payloads.emplace(position, std::move(row.payload));
    first = page.reached + 1;
  }
  return payloads;
}

}  // namespace

Timestamp Referee::steady_time() const { return steady_at_start_ + world().now(); }

size_t Referee::add(Order order) {
  orders_.push_back({std::move(order)});
  return orders_.size() - 1;
}

void Referee::note_arrival(size_t number) {
  Tracked& tracked = orders_.at(number);
  ++tracked.tries_open;
  if (tracked.arrived == Duration::zero()) tracked.arrived = world().now();
  tracked.arrival_time = steady_at_start_ + tracked.arrived;
}

void Referee::close_try(size_t number) {
  if (--orders_.at(number).tries_open < 0)
    fail("exactly-once", fmt::format("order {} left rows, though its caller was told that it left none", number));
}

void Referee::require_logged(const Json& receipt) const {
  if (!history.digests.contains(std::string(receipt.text("digest"))))
    fail("durability", "a receipt names no row of the store: " + compact(receipt));
}

void Referee::judge_answer(size_t number, const Reply& reply) {
  const Tracked& tracked = orders_.at(number);
  if (reply.refused_with(Code::kUnavailable) || reply.refused_with(Code::kOverloaded)) close_try(number);
  if (reply.refused_with(Code::kMalformed) || reply.refused_with(Code::kChainBroken))
    fail("service", compact(reply.refusal->body()));
  if (reply.refusal) return;
  if (reply.success == Success::kNoWork) {
    count("no work");
    return history.model.require_none_passed_over("", tracked.arrived, tracked.arrival_time);
  }
  if (reply.answer.find("replayed") != nullptr) count("replay");
  if (!history.applied.contains(number)) fail("durability", fmt::format("order {} has a receipt and no row", number));
  const Json* receipts = reply.answer.find("receipts");
  for (const Json& receipt : receipts != nullptr ? receipts->as_array() : Json::Array{reply.answer})
    require_logged(receipt);
}

void Referee::judge_read(const std::string& record, int64_t least, const Reply& reply) const {
  if (reply.refusal && !reply.refused_with(Code::kNotFound)) fail("service", compact(reply.refusal->body()));
  const Json* plan = reply.refusal ? nullptr : reply.answer.at("fields").find("plan");
  const int64_t version = plan != nullptr ? plan->at("version").as_int64() : 0;
  const auto& plans = history.model.job(record).plans;
  if (version < least || (version > 0 && (!plans.contains(version) || plans.at(version) != plan->at("value"))))
    fail("reads",
         fmt::format("{} was at version {} or later, and was read as {}", record, least, compact(reply.answer)));
}

void Referee::note_commit() { commit_time_ = steady_time(); }

void Referee::take_row(const Leaf& leaf, const std::optional<std::string>& payload, std::set<size_t>& orders) {
  if (leaf.header.empty()) fail("durability", "the log has a gap");
  note_event(leaf.header);
  const Json row = parse_json(leaf.header);
  const std::string record(row.text("record"));
  history.rows.push_back({leaf.digest, record, row.at("seq").as_int64()});
  history.digests.insert(leaf.digest);
  count(fmt::format("{} {}", row.text("op"), row.text("outcome")));
  if (!record.starts_with("jobs/")) return;

  if (row.find("version") != nullptr && row.text("op") != "renew" &&
      !versions_.insert(fmt::format("{} {} {}", record, row.text("field"), compact(row.at("version")))).second)
    fail("restore", "a version was given out twice: " + leaf.header);
  if (row.text("author") == "kslate:restore") return history.model.end_for_restore(row);

  const std::string evidence(parse_json(payload.value()).text("evidence"));
  const size_t number = std::stoul(evidence);
  const size_t index = std::stoul(evidence.substr(evidence.find('/') + 1));
  const Tracked& tracked = orders_.at(number);
  const Step& step = tracked.order.steps.at(index);
  if (index == 0) close_try(number);
  if (row.text("outcome") == "APPLIED") {
    if (++history.applied[number] > tracked.order.steps.size())
      fail("exactly-once", fmt::format("order {} was applied twice", number));
    orders.insert(number);
    if (step.kind == Step::kClaimNext)
      history.model.require_none_passed_over(record, tracked.arrived, tracked.arrival_time);
  }
  history.model.judge({tracked.order, step, row, commit_time_});
}

void Referee::follow(Store& store) {
  const int64_t first = std::ssize(history.rows) + 1;
  const int64_t last = store.log_end();
  if (first > last) return;
  auto payloads = payloads_of(store, first, last);
  std::set<size_t> orders;
  for (int64_t position = first; const Leaf& leaf : store.leaves(first, last))
    take_row(leaf, payloads[position++], orders);
  for (const size_t number : orders) {
    if (history.applied.at(number) != order(number).steps.size())
      fail("exactly-once", fmt::format("only a part of order {} was applied", number));
  }
  // The commit has saved the store's clock too.
  is_time_lost_ = false;
}

void Referee::follow_after_start(Store& store) {
  const int64_t rows = std::ssize(history.rows);
  if (store.log_end() < rows)
    fail("durability", fmt::format("the store had {} rows, and has come back with {}", rows, store.log_end()));
  if (rows > 0 && store.leaves(rows, rows).front().digest != history.rows.back().digest)
    fail("durability", fmt::format("the store has come back with another row {}", rows));
  if (store.log_end() > rows) count("commit found after a restart");
  const bool was_time_lost = is_time_lost_;
  follow(store);
  is_time_lost_ = was_time_lost;
  if (is_time_lost_) steady_at_start_ = store.now() - world().now();
}

void Referee::go_back_to(const History& backup) {
  history = backup;
  ++restores_;
  note_lost_time();
}

}  // namespace kslate::simulator
