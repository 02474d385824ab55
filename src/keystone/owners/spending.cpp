#include "keystone/owners/spending.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kslate::keystone {
namespace {

/// Sums of costs are rounded to this fraction, so that ten times 0.1 reaches a limit of 1.
constexpr double kCostSteps = 1e9;
/// Far above any real count, and far below an overflow of their sum.
constexpr double kMostTokens = 1e15;

/// The limits that the usage is past or, with `counts_equal`, has reached.
std::vector<std::string> limits_met(const Budget& budget, const Usage& usage, bool counts_equal) {
  std::vector<std::string> met;
  for (const auto& [name, amount, limit] : {std::tuple("cost", usage.cost, budget.cost),
                                            {"tokens", static_cast<double>(usage.tokens()), budget.tokens},
                                            {"calls", static_cast<double>(usage.calls), budget.calls}}) {
    if (limit && (amount > *limit || (counts_equal && amount == *limit)))
      met.push_back(fmt::format("{} {} of {}", name, compact(amount), compact(*limit)));
  }
  return met;
}

}  // namespace

double number_in(const Json& object, std::string_view name) {
  const Json& value = member(object, name);
  return value.is_number() ? std::clamp(value.as_double(), 0.0, kMostTokens) : 0;
}

Usage Usage::of(const Json& object) {
  const auto whole = [&](std::string_view name) { return static_cast<int64_t>(number_in(object, name)); };
  return {whole("calls"), whole("input_tokens"), whole("output_tokens"), number_in(object, "cost")};
}

Usage& Usage::operator+=(const Usage& more) {
  calls += more.calls;
  input_tokens += more.input_tokens;
  output_tokens += more.output_tokens;
  cost = std::round((cost + more.cost) * kCostSteps) / kCostSteps;
  return *this;
}

Json Usage::json() const {
  return Json::object(
      {{"calls", calls}, {"input_tokens", input_tokens}, {"output_tokens", output_tokens}, {"cost", cost}});
}

ModelCall ModelCall::of(Record record, bool is_gone) {
  const Json& tally = record.value("used");
  const std::string state = record.text("state") == "started" && is_gone ? "cut_off" : record.text("state");
  return {state, Usage::of(tally), Usage::of(member(tally, "reserved")),
          state == "started" && tally.find("open_ended") != nullptr, std::move(record)};
}

Json ModelCall::tally() const {
  Json value = used.json();
  if (reserved.tokens() > 0) value.add("reserved", reserved.json());
  return is_open_ended ? value.add("open_ended", true) : value;
}

void Spent::add(const ModelCall& call) {
  used += call.used;
  if (call.record.text("state") == "started") ++used.calls;
  reserved += call.reserved;
  has_open_ended_call |= call.is_open_ended;
}

Budget Budget::of(const Record& record) {
  const auto limit = [&](std::string_view name) {
    const Json* value = record.value("plan").find(name);
    return value != nullptr ? std::optional(value->as_double()) : std::nullopt;
  };
  return {record.id(), limit("cost"), limit("tokens"), limit("calls")};
}

std::vector<std::string> Budget::reached(const Usage& used) const { return limits_met(*this, used, true); }

void Budget::require_room(const Spent& spent, const Usage& wanted) const {
  const auto refuse_if_any = [&](std::string_view why, const std::vector<std::string>& limits) {
    if (!limits.empty())
      throw std::runtime_error(fmt::format("the budget of {} {} ({})", goal, why, fmt::join(limits, "; ")));
  };
  Usage total = spent.used;
  refuse_if_any("is used up", reached(total));
  refuse_if_any("is used up by what unsettled calls and runs have reserved", reached(total += spent.reserved));
  refuse_if_any("has no room for the most that this call can take", limits_met(*this, total += wanted, false));
}

}  // namespace kslate::keystone
