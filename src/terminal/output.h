#pragma once

#include <string>
#include <string_view>

#include "base/time.h"
#include "model/row.h"

namespace kslate::terminal {

enum class Colour { kPlain, kBold, kFaint, kRed, kGreen };

/// Prints one line to standard output, escaping whatever in it could forge another or drive a terminal. It is
/// coloured only on a terminal, and not if NO_COLOR is set.
void print_line(std::string_view text, Colour colour = Colour::kPlain);
/// Prints JSON text and a line break, with the characters that JSON allows raw and a terminal would obey escaped.
void print_json_text(std::string_view text);
void print_json(const Json& value);
/// Throws if any output could not be written.
void flush_output();

/// Prints a refusal to standard error and, with `as_json`, to standard output as JSON too.
void print_refusal(const Json& body, bool as_json);

/// Local time, with the date in front if it is not today's.
std::string local_time(Timestamp time);

/// Describes who wrote a row or a field: `by … at …; evidence: …`.
std::string written_by(const Json& written);

/// Describes the grant in a receipt or a field: `granted to … until …`.
std::string authority_text(const Json& authority);

/// Describes a moved premise: `plan@1 is now at v2, by … at …`.
std::string moved_text(const Moved& moved);

/// The text as one word of a shell command.
std::string shell_word(const std::string& text);

/// A count with its noun: `1 row`, `2 rows`.
std::string counted(int64_t count, std::string_view one, std::string_view many);

}  // namespace kslate::terminal
