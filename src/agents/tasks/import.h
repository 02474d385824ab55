#pragma once

#include "agents/tasks/foreign_tasks.h"

namespace kslate::agents {

struct Imported {
  int64_t added = 0;
  int64_t updated = 0;
  int64_t unchanged = 0;
  std::vector<std::string> remarks;

  static void members(auto& self, auto&& visit) {
    visit("added", self.added);
    visit("updated", self.updated);
    visit("unchanged", self.unchanged);
    visit("remarks", always(self.remarks));
  }
};

/// Adds the tasks, and brings those of an earlier import up to date. What has been edited, taken or finished here is
/// left as it is.
Imported import_tasks(Client& client, ForeignTasks read);

}  // namespace kslate::agents
