#pragma once

#include <string>
#include <string_view>

// Shortens the JSON of rows and receipts to about a third: the usual members take a byte each, and digits half a byte.
// All marks are control characters, so JSON that was never packed unpacks to itself.
namespace kslate::sqlite {

/// Takes any bytes.
std::string pack_text(std::string_view text);

/// Gives back exactly what was packed. Damaged bytes give some other text, and never an error.
std::string unpack_text(std::string_view packed);

}  // namespace kslate::sqlite
