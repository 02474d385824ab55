#pragma once

#include "keystone/session.h"

namespace kslate::keystone {

/// Has each owner on a merged change's path, as itself, cite the merge beside its own part in it. Dispatch comes last
/// and closes the directive, which it returns. Throws unless Ledger's store has the merge.
Record note_landing(const Workspace& workspace, const std::string& directive_name);

}  // namespace kslate::keystone
