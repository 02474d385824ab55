#pragma once

#include "keystone/change/state.h"

namespace kslate::keystone {

/// A change, as the records and git have it now.
struct Look {
  Basis basis() const { return change.basis(facts.head); }

  Change change;
  Facts facts;
  State state;
};

/// Both ask the remote, which can be slow. They hold no store's lock meanwhile, and nor may their caller.
Look look_at(const Workspace& workspace, std::string_view actor, const std::string& directive);
std::vector<Look> look_at_open_changes(const Workspace& workspace);

}  // namespace kslate::keystone
