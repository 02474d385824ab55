#pragma once

#include <string_view>

// The policies that `kslate init` writes.

namespace kslate::cli {

extern const std::string_view kStarterPolicy;
/// A task list for the coding agents of one machine, which share the key `agent`.
extern const std::string_view kTasksPolicy;
/// The classes of the SDKs' checkpointer and store for LangGraph.
extern const std::string_view kLangGraphPolicy;

}  // namespace kslate::cli
