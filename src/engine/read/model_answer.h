#pragma once

#include "model/labelled_read.h"
#include "model/record_class.h"

namespace kslate {

/// Makes a read's answer fit a model, takes what it no longer shows out of `shown`, and adds handles for the rest.
/// With a `part`, the answer is instead that piece of what was cut from it.
Json answer_for_model(Json answer, Shown& shown, const Catalog& catalog, const std::string& part);

}  // namespace kslate
