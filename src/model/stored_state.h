#pragma once

#include <functional>

#include "model/state.h"

namespace kslate {

/// What `decode` gives, if that can be the state of this chain. If it cannot, or `decode` throws JsonError, the result
/// is marked as unreadable, so that only its own record fails.
RecordState checked_state(std::string_view record, std::string_view epoch, const std::function<RecordState()>& decode);

}  // namespace kslate
