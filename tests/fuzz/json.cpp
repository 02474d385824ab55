#include "json/json.h"

#include "target.h"

namespace kslate::fuzz {

/// Every printed form of a document must parse again to the same canonical bytes.
void try_input(std::string_view input) {
  Json value;
  try {
    value = parse_json(input);
  } catch (const JsonError&) {
    return;
  }
  const std::string bytes = canonical(value);
  for (const std::string& printed : {bytes, compact(value), pretty(value)}) {
    const Json again = parse_json(printed);
    require(canonical(again) == bytes && again == value, printed);
  }
}

}  // namespace kslate::fuzz
