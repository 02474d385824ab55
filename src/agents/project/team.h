// The agents of a project, as its store shows them.
#pragma once

#include "client/client.h"

namespace kslate::agents {

struct Teammate {
  std::string name;
  /// `active`, or `idle` once its lease has lapsed.
  std::string state;
  std::string tree;
  std::string task;
  std::vector<std::string> files;

  static void members(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("state", self.state);
    visit("tree", self.tree);
    visit("task", self.task);
    visit("files", always(self.files));
  }
};

/// The agents whose sessions have not ended, with what each holds.
std::vector<Teammate> list_team(Client& client);

/// The identities that are stopped as a whole; none if the caller may not know.
std::vector<std::string> list_stopped(Client& client);

/// Sends a message to an agent, to the holder of a task, or to `all` but the sender. Returns who will get it, and
/// throws if nobody will.
std::vector<std::string> tell(Client& client, std::string_view sender, const std::string& to, const std::string& text);

inline constexpr size_t kMessageBytes = 4000;

}  // namespace kslate::agents
