#pragma once

#include <string_view>

namespace kslate::agents {

/// The classes that the guard, the task tools and the person's commands use.
extern const std::string_view kProjectPolicy;

inline constexpr const char* kTasksClass = "tasks";
inline constexpr const char* kFilesClass = "files";
inline constexpr const char* kAgentsClass = "agents";

}  // namespace kslate::agents
