// The edits that guards have refused, as the project's store shows them.
#pragma once

#include "client/client.h"

namespace kslate::agents {

struct RefusedEdit {
  Timestamp at;
  std::string agent;
  /// It begins with the file's path.
  std::string reason;

  static void members(auto& self, auto&& visit) {
    visit("at", self.at);
    visit("agent", self.agent);
    visit("reason", self.reason);
  }
};

/// The latest few of the past day, newest first. An agent that keeps trying one file counts once.
std::vector<RefusedEdit> latest_refusals(Client& client);

}  // namespace kslate::agents
