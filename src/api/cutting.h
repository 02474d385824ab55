#pragma once

#include <string>
#include <vector>

#include "json/json.h"

namespace kslate {

/// A member that was taken out of an answer.
struct Cut {
  /// What the member is about, where the answer says so.
  std::string record;
  std::string field;
  std::string member;
  /// The member's text, or its JSON if it is no string.
  std::string text;
  /// From a hash of the text, so that it is the same in every answer.
  std::string name;
};

/// Takes out the largest values, and if need be whole members, until the answer's JSON is about that short. `NAME`
/// becomes `NAME_cut`, which has its size and, if `offers_parts`, the `part` by which to ask for its first piece.
std::vector<Cut> cut_to_fit(Json& answer, size_t max_bytes, bool offers_parts);

}  // namespace kslate
