#pragma once

#include <span>

#include "api/operation.h"

namespace kslate::rest {

Json openapi_document(std::span<const Op> operations);

}  // namespace kslate::rest
