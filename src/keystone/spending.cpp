#include "keystone/spending.h"

#include <fmt/format.h>

#include <cmath>

namespace kslate::keystone {
namespace {

/// Sums of costs are rounded to this fraction, so that ten times 0.1 reaches a limit of 1.
constexpr double kCostSteps = 1e9;
/// Far above any real count, and far below an overflow of their sum.
constexpr double kMostTokens = 1e15;

double number_in(const Json& object, std::string_view name) {
  const Json& value = member(object, name);
  return value.is_number() ? std::clamp(value.as_double(), 0.0, kMostTokens) : 0;
}

}  // namespace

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

Usage used_by(Session& session, const std::string& goal) {
  Usage total;
  for (const Record& call : session.list("calls", Json::object({{"goal", goal}}))) {
    total += Usage::of(call.value("used"));
    if (call.text("state") == "started") ++total.calls;
  }
  return total;
}

std::vector<std::string> limits_reached(const Json& plan, const Usage& used) {
  std::vector<std::string> reached;
  for (const auto& [name, amount] : {std::pair<const char*, Json>{"cost", used.cost},
                                     {"tokens", used.input_tokens + used.output_tokens},
                                     {"calls", used.calls}}) {
    const Json* limit = plan.find(name);
    if (limit != nullptr && amount.as_double() >= limit->as_double()) {
      reached.push_back(fmt::format("{} {} of {}", name, compact(amount), compact(*limit)));
    }
  }
  return reached;
}

std::string state_of_call(const Workspace& workspace, const Record& call) {
  // At a gateway, the caller may be on another machine.
  const bool died =
      call.text("state") == "started" && workspace.gateway_of("hub").empty() && !workspace.is_occupied(call.name());
  return died ? "cut_off" : call.text("state");
}

}  // namespace kslate::keystone
