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

/// Of the work of the directives that have not been merged.
Authors read_authors(Session& session);

/// Both ask the remote, so the caller must hold no store's lock.
Look look_at(const Workspace& workspace, Change change, Authors authors);
Look look_at(const Workspace& workspace, std::string_view actor, const std::string& directive);

}  // namespace kslate::keystone
