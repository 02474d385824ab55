#pragma once

#include <array>
#include <string>
#include <string_view>

namespace kslate {

using Hash = std::array<char, 32>;

/// SHA-256 of the parts, one after another.
Hash sha256(std::initializer_list<std::string_view> parts);

inline std::string_view bytes_of(const Hash& hash) { return {hash.data(), hash.size()}; }

/// Lower-case hex SHA-256.
std::string sha256_hex(std::string_view bytes);

/// `sha256:` and the hex hash: the form of every digest in the API.
std::string digest_of(std::string_view bytes);

/// `byte_count` unpredictable bytes, as hex.
std::string random_hex(size_t byte_count);

}  // namespace kslate
