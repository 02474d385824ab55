#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/crypto.h"

// Base64, in which heads, keys and proofs carry their bytes.
namespace kslate {

std::string to_base64(std::string_view bytes);
/// Nothing unless the text is exactly what `to_base64` would give.
std::optional<std::string> from_base64(std::string_view text);

inline std::string to_base64(const Hash& hash) { return to_base64(bytes_of(hash)); }
std::vector<std::string> to_base64(const std::vector<Hash>& hashes);

std::optional<Hash> hash_in(std::string_view base64);
std::optional<std::vector<Hash>> hashes_in(const std::vector<std::string>& base64);

/// A file's lines, without a byte order mark or the white space around each. Throws std::runtime_error unless it is
/// UTF-8.
std::vector<std::string> trimmed_lines(std::string_view text, std::string_view file);

}  // namespace kslate
