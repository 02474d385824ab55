#pragma once

#include "model/labelled_read.h"
#include "model/record_class.h"

namespace kslate {

/// Cuts a read's answer to fit a model, removes the cut fields from `shown`, and adds handles for the rest. With a
/// `part`, it returns that piece of a cut member instead.
Json answer_for_model(Json answer, Shown& shown, const Catalog& catalog, const std::string& part);

}  // namespace kslate
