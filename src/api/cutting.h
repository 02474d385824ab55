#pragma once

#include <string>
#include <vector>

#include "json/json.h"

namespace kslate {

/// A member that was taken out of an answer.
struct Cut {
  /// The record and field that the member belongs to, if the answer names them.
  std::string record;
  std::string field;
  std::string member;
  /// The member's text, or its JSON if it is no string.
  std::string text;
  /// Identifies the cut. It comes from a hash of the text, and so is the same in every answer.
  std::string name;
};

/// Cuts the largest values, and if need be whole members, until the answer's JSON is about `max_bytes` long. A cut
/// member `NAME` becomes `NAME_cut`, which has its size and, if `offers_parts`, the `part` that asks for its first
/// piece.
std::vector<Cut> cut_to_fit(Json& answer, size_t max_bytes, bool offers_parts);

}  // namespace kslate
