#pragma once

#include "json/json.h"

namespace kslate::agents {

/// The task tools, as `tools/list` shows them.
Json describe_task_tools();
std::vector<std::string_view> task_tool_names();
bool is_task_tool(std::string_view name);
/// How to work with them, for a model.
extern const std::string_view kTaskInstructions;

/// The arguments without those that are null or that hosts add. Throws MALFORMED unless the rest fit the tool.
Json checked_arguments(std::string_view tool, Json arguments);

}  // namespace kslate::agents
