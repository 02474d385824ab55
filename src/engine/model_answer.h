#pragma once

#include "api/call.h"
#include "model/record_class.h"
#include "model/scoped_read.h"

namespace kslate {

/// The query parameter by which a model asks for a piece of what was cut from the answer to the same read.
inline constexpr std::string_view kPartParameter = "part";

/// Makes a read's answer fit a model, takes what it no longer shows out of `shown`, and adds handles for the rest.
Json answer_for_model(Json answer, Shown& shown, const Catalog& catalog, const Call& call);

}  // namespace kslate
