#pragma once

#include <string>
#include <string_view>

#include "json/json.h"

namespace kslate::terminal {

/// The path to open for a file argument, in which `-` is standard input.
std::string input_path(const std::string& argument);

/// A file's text as UTF-8, with no byte order mark. Throws if it is longer than a body may be.
std::string read_text(const std::string& argument);

/// Text for a string field, JSON for another type, and JSON or else text for an unknown one.
Json typed_value(const std::string& text, const std::string& type);

/// Throws with `what` in the message if the text is not JSON.
Json json_argument(std::string_view what, std::string_view text);

}  // namespace kslate::terminal
