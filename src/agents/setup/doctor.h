#pragma once

#include "agents/project/project.h"

namespace kslate::agents {

inline constexpr std::string_view kFine = "ok";
inline constexpr std::string_view kAdvice = "note";
/// Agents are not guarded until it is put right.
inline constexpr std::string_view kFault = "todo";

struct Finding {
  std::string_view level;
  std::string text;
};

/// Says what is wired and what is not. The project need not be set up.
std::vector<Finding> examine(const Project& project);

}  // namespace kslate::agents
