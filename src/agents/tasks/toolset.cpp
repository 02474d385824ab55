#include "agents/tasks/toolset.h"

#include <fmt/format.h>

#include <algorithm>

#include "agents/hooks/event.h"
#include "base/text.h"
#include "json/schema.h"
#include "model/refusal.h"

namespace kslate::agents {
namespace {

// The schemas are open, since Gemini CLI checks the arguments after a hook has added the caller's name.
constexpr std::string_view kTools = R"json([
{"name": "kslate_plan",
 "description": "Add tasks to the team's list, all in one call. Sending the same tasks again changes nothing.",
 "inputSchema": {"type": "object", "required": ["tasks"], "properties": {
   "tasks": {"type": "array", "minItems": 1, "maxItems": 500, "items": {"type": "object", "required": ["title"], "properties": {
     "id": {"type": "string", "description": "A short name. Made from the title if left out."},
     "title": {"type": "string"},
     "details": {"type": "string", "description": "All that an agent with none of your context needs."},
     "needs": {"type": "array", "items": {"type": "string"}, "description": "Ids of the tasks that must be done first."},
     "priority": {"type": "number", "description": "Lower goes first; 2 if left out."}}}}}}},
{"name": "kslate_take",
 "description": "Take the next ready task, or the one named, and get it with its notes, its checkpoint and its needs' results. You hold one task at a time; while you do, this shows it again.",
 "inputSchema": {"type": "object", "properties": {
   "id": {"type": "string"},
   "wait_seconds": {"type": "integer", "minimum": 0, "description": "How long to wait for one to be ready, up to 50."}}}},
{"name": "kslate_finish",
 "description": "Finish the task that you hold. This frees its files, and the tasks that need it.",
 "inputSchema": {"type": "object", "required": ["result"], "properties": {
   "result": {"type": "string", "description": "What you did and where, for whoever builds on it."},
   "seen": {"type": "string", "description": "The code in kslate's last notice of a change, if you had one."}}}},
{"name": "kslate_give_up",
 "description": "Give back the task that you hold, unfinished.",
 "inputSchema": {"type": "object", "required": ["reason"], "properties": {
   "reason": {"type": "string"},
   "failed": {"type": "boolean", "description": "You tried and it did not work. After a few failures a task waits for a person."}}}},
{"name": "kslate_note",
 "description": "Add a note to a task, or save how far you have got, so that the work outlives your context.",
 "inputSchema": {"type": "object", "required": ["text"], "properties": {
   "text": {"type": "string"},
   "checkpoint": {"type": "boolean", "description": "Replace your task's checkpoint: what is done, and what comes next."},
   "id": {"type": "string", "description": "The task, if not the one that you hold."}}}},
{"name": "kslate_tasks",
 "description": "List the unfinished tasks and the other agents, or show one task whole.",
 "inputSchema": {"type": "object", "properties": {"id": {"type": "string"}}}},
{"name": "kslate_tell",
 "description": "Send a message, which arrives at the other agent's next tool call.",
 "inputSchema": {"type": "object", "required": ["to", "text"], "properties": {
   "to": {"type": "string", "description": "An agent's name, the id of the task that it holds, or all."},
   "text": {"type": "string"}}}}
])json";

const Json::Array& tools() {
  static const Json parsed = parse_json(kTools);
  return parsed.as_array();
}

/// Drops what is null, and throws for a name that the schema lacks.
void check_names(const Json& schema, Json& value) {
  if (value.is_array() && schema.find("items") != nullptr) {
    for (Json& item : value.as_array()) check_names(schema.at("items"), item);
  }
  const Json* properties = schema.find("properties");
  if (!value.is_object() || properties == nullptr) return;
  std::erase_if(value.as_object(), [](const Json::Member& member) { return member.second.is_null(); });
  std::vector<std::string_view> names;
  for (const auto& property : properties->as_object()) names.emplace_back(property.first);
  for (auto& [name, member] : value.as_object()) {
    if (properties->find(name) == nullptr)
      throw malformed(fmt::format("there is no argument {}; there are: {}", in_quotes(name), some_of(names)));
    check_names(properties->at(name), member);
  }
}

}  // namespace

const std::string_view kTaskInstructions =
    "kslate is the task list that you share with the other coding agents in this repository. kslate_take gives you a "
    "task and kslate_finish ends it; kslate_plan adds tasks. Save progress on a long task with kslate_note. Files need "
    "no calls: your first edit reserves a file, and you are told when one that you read changes.";

Json describe_task_tools() {
  Json::Array described = tools();
  for (Json& tool : described) {
    tool.add("annotations", Json::object({{"readOnlyHint", tool.text("name") == "kslate_tasks"},
                                          {"destructiveHint", false},
                                          {"openWorldHint", false}}));
  }
  return described;
}

std::vector<std::string_view> task_tool_names() {
  std::vector<std::string_view> names;
  for (const Json& tool : tools()) names.push_back(tool.text("name"));
  return names;
}

bool is_task_tool(std::string_view name) { return std::ranges::count(task_tool_names(), name) > 0; }

Json checked_arguments(std::string_view tool, Json arguments) {
  const auto found = std::ranges::find(tools(), tool, [](const Json& known) { return known.text("name"); });
  if (found == tools().end()) throw malformed("there is no tool " + in_quotes(tool));
  if (!arguments.is_object()) throw malformed("the arguments must be an object");
  arguments.erase(kAgentArgument);
  arguments.erase("wait_for_previous");
  check_names(found->at("inputSchema"), arguments);
  if (const auto fault = Schema(found->at("inputSchema")).violation(arguments)) throw malformed(*fault);
  return arguments;
}

}  // namespace kslate::agents
