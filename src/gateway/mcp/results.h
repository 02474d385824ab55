#pragma once

#include "api/operation.h"
#include "api/reply.h"

namespace kslate::mcp {

/// A tool's result: the HTTP answer's JSON and then, where a model needs it, what happened and what to do next.
Json result_of(Reply reply, Op operation);

}  // namespace kslate::mcp
