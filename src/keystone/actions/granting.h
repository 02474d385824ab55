// What identity does.
#pragma once

#include "keystone/change/look.h"

namespace kslate::keystone {

Record register_actor(Session& session, const std::string& run);

struct GrantOrder {
  std::string directive;
  /// What the approver saw.
  std::string basis;
  int64_t seconds = 3600;
  /// Ledger's identity at a gateway; empty for the policy's.
  std::string to;
};

/// Permits the one merge, if the change may land and is as its approver saw it.
Permit grant(const Workspace& workspace, const GrantOrder& order);
/// If `seen_digest` is given, it must be that of the permit's row.
Permit revoke(const Workspace& workspace, const std::string& directive,
              const std::optional<std::string>& seen_digest = {});

}  // namespace kslate::keystone
