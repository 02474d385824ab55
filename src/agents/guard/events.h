#pragma once

#include "agents/guard/sessions.h"

namespace kslate::agents {

/// Takes one hook event from `process`. `answer` sends the verdict, and says whether the hook was still there to take
/// it.
void take_event(GuardState& state, const HookEvent& event, pid_t process,
                const std::function<bool(const Verdict&)>& answer);

}  // namespace kslate::agents
