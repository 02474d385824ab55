#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kslate {

bool is_utf8(std::string_view bytes);

/// The text with U+FFFD in place of each invalid sequence.
std::string as_utf8(std::string_view bytes);

/// Whether the text is valid UTF-8 with no C0 or C1 control character.
bool is_plain_text(std::string_view bytes);

/// Whether the text is only white space, Unicode's included. `text` must be UTF-8.
bool is_blank(std::string_view text);

/// At most `max_bytes` of UTF-8 `text`, cut between characters.
std::string_view utf8_prefix(std::string_view text, size_t max_bytes);

/// One line that is safe on a terminal: control, line-breaking and direction-changing characters are escaped, and
/// invalid bytes replaced.
std::string printable(std::string_view bytes);

/// The same JSON text, with the characters escaped that JSON allows raw and a terminal would obey.
std::string printable_json(std::string_view json_text);

std::string_view without_bom(std::string_view text);

/// A caller's word, shortened, printable and in quotes, for use in a message.
std::string in_quotes(std::string_view bytes);

/// Names for a message that lists the choices: separated by commas, and only the first few dozen.
std::string some_of(const std::vector<std::string_view>& names);

/// The name that `typed` is probably a typo of, ignoring case and punctuation; empty if there is none.
std::string_view nearest_name(std::string_view typed, const std::vector<std::string_view>& names);

/// The whole of `text` as a decimal integer.
std::optional<int64_t> parse_integer(std::string_view text);

}  // namespace kslate
