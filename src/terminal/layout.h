#pragma once

#include "json/json.h"

// How results are laid out for people.
namespace kslate::terminal {

/// Rows of text in aligned columns. A column is a path into the items, with dots.
std::vector<std::string> table(const Json::Array& items, const std::vector<std::string_view>& columns);
/// A JSON value as indented lines.
std::vector<std::string> outline(const Json& value);

}  // namespace kslate::terminal
