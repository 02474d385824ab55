#include <fmt/format.h>

#include "keystone/actions/directing.h"
#include "keystone/commands/commands.h"
#include "keystone/trail.h"

namespace kslate::keystone {
namespace {

Outcome create(const Input& input) {
  const Goal made = create_goal(Workspace::open(), input.text("ID"), text_in(input));
  return reported(made.record, made.state);
}

Outcome close(const Input& input) {
  Session session(Workspace::open(), "goal", {"goal"}, {"dispatch"});
  const Goal goal = goal_named(session, input.text("ID"));
  for (const Directive& directive : directives_in(session, "open")) {
    if (directive.where.goal == goal.id)
      throw std::runtime_error(fmt::format("the directive {} is still open; close or drop it first", directive.id));
  }
  const std::string state = input.has("--drop") ? "dropped" : "done";
  return reported(goal.state == state ? goal.record : session.commit(Edit(goal.record).put("state", state)), state);
}

Json describe(Session& session, const Record& goal, bool whole) {
  if (!whole) return goal.values();
  Trail trail;
  Json::Array unread;
  for (const Owner& owner : owners()) {
    try {
      trail.load(session, owner);
    } catch (const std::exception& error) {
      unread.push_back(Json::object({{"owner", owner.name}, {"error", error.what()}}));
    }
  }
  Json::Array citing;
  for (const Trail::Step* step : trail.citing(goal.name())) {
    citing.push_back(
        Json::object({{"owner", step->owner}, {"record", step->row.record}, {"at", format_time(step->row.at)}}));
  }
  Json shown = values_with(session, goal, {"landed"}).add("cited_by", std::move(citing));
  return unread.empty() ? shown : shown.add("unread", std::move(unread));
}

Outcome trace(const Input& input) {
  Session session(Workspace::open(), "goal", {}, owner_names());
  const Json shown = describe(session, session.get("goals", input.text("ID")), true);
  Outcome outcome{shown, table(shown.at("cited_by").as_array(), {"at", "owner", "record"}),
                  shown.find("unread") == nullptr};
  for (const Json& gap : outcome.ok ? Json::Array() : shown.at("unread").as_array()) {
    outcome.lines.push_back(fmt::format("incomplete: {}", gap.text("error")));
  }
  return outcome;
}

}  // namespace

void add_goal(Commands& commands) {
  commands.push_back({"goal", "create", "State the purpose of a piece of work", {kId, kText, kTextFile}, create});
  commands.push_back({"goal", "trace", "List everything that cites a goal, from plan to merge", {kId}, trace});
  commands.push_back({"goal",
                      "close",
                      "End a goal that has no open directive",
                      {kId, {"--drop", "It was given up", Argument::kFlag}},
                      close,
                      kPerson});
  add_list_and_show(commands, {{"goals", {"id", "state", "purpose"}, describe, owner_names()}});
}

}  // namespace kslate::keystone
