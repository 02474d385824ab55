#pragma once

#include <filesystem>

#include "agents/hooks/event.h"

namespace kslate::agents {

/// The files that a shell command, run in `folder`, names for reading and for writing. It knows the common programs,
/// and passes over words that only the shell could expand.
FileUse use_by_command(std::string_view command, const std::filesystem::path& folder);

}  // namespace kslate::agents
