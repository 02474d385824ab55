#include "keystone/commands/commands.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

Json describe(Session& session, const Record& budget, bool /*whole*/) {
  const Spent spent = spent_on(session, budget.id());
  Json shown =
      budget.values().add("used", spent.used.json()).add("used_up", !Budget::of(budget).reached(spent.used).empty());
  return spent.reserved.json() == Usage().json() ? shown : shown.add("reserved", spent.reserved.json());
}

Outcome set(const Input& input) {
  Json plan = Json::object();
  if (input.has("--cost")) plan.add("cost", *input.amount("--cost"));
  if (input.has("--tokens")) plan.add("tokens", *input.count("--tokens"));
  if (input.has("--calls")) plan.add("calls", *input.count("--calls"));
  if (plan.as_object().empty()) throw terminal::UsageError("give at least one of --cost, --tokens and --calls");
  Session session(Workspace::open(), "budget", {"budget"}, {"goal", "hub", "run"});
  const Record goal = session.get("goals", input.text("GOAL"));
  Record budget = session.find("budgets", goal.id());
  if (budget.value("plan") != plan) budget = session.commit(Edit(budget).put("plan", plan, {goal.cite("purpose")}));
  return {describe(session, budget, true), {budget.name() + ": " + compact(plan)}};
}

}  // namespace

void add_budget(Commands& commands) {
  commands.push_back({"budget",
                      "set",
                      "Set what a goal may spend, in place of its last limits",
                      {{"GOAL", "The goal's id"},
                       {"--cost", "In the currency of the prices", Argument::kOptional},
                       {"--tokens", "Input and output together", Argument::kOptional},
                       {"--calls", "How many calls", Argument::kOptional}},
                      set,
                      kPerson});
  add_list_and_show(commands, {{"budgets", {"id", "used_up", "plan", "used"}, describe, {"hub", "run"}}});
}

}  // namespace kslate::keystone
