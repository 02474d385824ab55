#pragma once

#include <string>
#include <string_view>

#include "json/json.h"

namespace kslate::terminal {

/// The path to open for a file argument, in which `-` is standard input.
std::string input_path(const std::string& argument);

/// A file's text as UTF-8, with no byte order mark. Throws if it is longer than a body may be.
std::string read_text(const std::string& argument);

/// Parses a value for a field of `type`: as text for a string, as JSON for another type, and as JSON or else text if
/// the type is unknown.
Json typed_value(const std::string& text, const std::string& type);

/// Parses an argument as JSON. Throws, with `what` in the message, if it is not JSON.
Json json_argument(std::string_view what, std::string_view text);

}  // namespace kslate::terminal
