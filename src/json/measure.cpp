#include <algorithm>

#include "json/json.h"

namespace kslate {

size_t weight_of(const Json& value) {
  size_t bytes = sizeof(Json);
  if (value.is_string()) {
    bytes += value.as_string().size();
  } else if (value.is_array()) {
    for (const Json& item : value.as_array()) bytes += weight_of(item);
  } else if (value.is_object()) {
    for (const auto& [name, member] : value.as_object()) bytes += name.size() + weight_of(member);
  }
  return bytes;
}

size_t depth_of(const Json& value) {
  size_t deepest = 0;
  if (value.is_array()) {
    for (const Json& item : value.as_array()) deepest = std::max(deepest, depth_of(item));
  } else if (value.is_object()) {
    for (const auto& [name, member] : value.as_object()) deepest = std::max(deepest, depth_of(member));
  } else {
    return 0;
  }
  return deepest + 1;
}

}  // namespace kslate
