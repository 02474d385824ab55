// `keystone work`: takes changes as far as they can go without a person.
#pragma once

#include "keystone/change/look.h"

namespace kslate::keystone {

struct WorkOrder {
  /// Only these, for which what failed is tried again. If empty, all that are open.
  Texts directives;
  int64_t jobs = 1;
  /// Go on until no change is open, taking up what people add, land and send back.
  bool watches = false;
  /// Any thread may call it.
  std::function<void(const std::string& directive, const std::string& news)> report;
};

/// Where a change has got to.
struct Progress {
  std::string id;
  /// The name of a Stage.
  std::string state;
  std::string what;
  /// It needs more than an approval.
  bool has_failed = false;
  /// Only its step's checkpoint or sign-off holds it.
  bool is_held = false;

  static void members(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("state", self.state);
    visit("what", self.what);
  }
};

/// Returns the changes that are still open.
std::vector<Progress> work(const Workspace& workspace, const WorkOrder& order);

/// The mark of the process that works on the directive.
std::string work_mark(const std::string& directive);

/// Ends the change's agent and its checks, and waits until that is recorded. Returns their records.
Texts stop_work(const Workspace& workspace, const Change& change);

}  // namespace kslate::keystone
