#pragma once

#include "keystone/change/look.h"
#include "keystone/settings.h"

namespace kslate::keystone {

/// Makes one of the moves of `keystone work`, and says what it is doing. The caller holds the change's `work_mark`.
void make_move(const Workspace& workspace, const Settings& settings, const Look& look, Move move, int64_t budget_shares,
               const std::function<void(const std::string&)>& report);

}  // namespace kslate::keystone
