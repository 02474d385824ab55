#pragma once

#include "api/call.h"
#include "gateway/mcp/tools.h"

namespace kslate::mcp {

/// Tells whether a call's field is versioned. If so, an `expected_version` of 0 is meant, and is not a placeholder.
using IsVersioned = std::function<bool(const Call&)>;

/// The call that a model's arguments mean. Placeholders count as omitted, and JSON may come as text. Throws MALFORMED.
Call call_of(const Tool& tool, const Json& arguments, const IsVersioned& is_versioned);

}  // namespace kslate::mcp
