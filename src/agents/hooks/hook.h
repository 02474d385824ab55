#pragma once

#include "agents/hooks/hosts.h"

namespace kslate::agents {

/// Answers the hook event on standard input. Whatever goes wrong, the output lets the tool call run.
Json run_hook(const Host& host);

}  // namespace kslate::agents
