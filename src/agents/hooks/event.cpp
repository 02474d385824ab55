#include "agents/hooks/event.h"

#include "base/crypto.h"

namespace kslate::agents {

std::string name_for(const Speaker& speaker) {
  constexpr size_t kSessionDigits = 6;
  constexpr size_t kSubagentDigits = 4;
  // The ids are hashed, since Codex's begin with the time.
  const std::string session = speaker.host + '-' + sha256_hex(speaker.session).substr(0, kSessionDigits);
  return speaker.subagent.empty() ? session : session + '.' + sha256_hex(speaker.subagent).substr(0, kSubagentDigits);
}

}  // namespace kslate::agents
