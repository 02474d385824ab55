// JSON as text, with comments and trailing commas, for reading one part of it or changing one part and no other byte.
#pragma once

#include "json/json.h"

namespace kslate::agents {

/// Where a value is in a text, which must outlive it.
struct JsonSpan {
  bool is_object() const { return text.starts_with('{'); }
  bool is_array() const { return text.starts_with('['); }
  /// The last member of that name, as JavaScript reads it; null if there is none.
  const JsonSpan* find(std::string_view name) const;
  /// That member's string; empty if it is absent or no string.
  std::string string_at(std::string_view name) const;
  Json value() const;

  std::string_view text;
  /// The member's name with its quotes; empty for an item of an array.
  std::string_view key;
  /// The comma that follows it; empty if there is none.
  std::string_view comma;
  std::vector<JsonSpan> items;
};

/// Throws JsonError, naming the line.
JsonSpan scan_json(std::string_view text);

/// The text with an item added at the end of `container`, in the text's own layout. `name` is empty in an array.
std::string with_item(std::string_view text, const JsonSpan& container, std::string_view name, const Json& value);
/// The text without that item of `container`.
std::string without_item(std::string_view text, const JsonSpan& container, const JsonSpan& item);

}  // namespace kslate::agents
