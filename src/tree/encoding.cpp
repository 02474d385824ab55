#include "tree/encoding.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/text.h"

namespace kslate {

std::string to_base64(std::string_view bytes) { return absl::Base64Escape({bytes.data(), bytes.size()}); }

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape({text.data(), text.size()}, &bytes) || to_base64(bytes) != text) return std::nullopt;
  return bytes;
}

std::vector<std::string> to_base64(const std::vector<Hash>& hashes) {
  std::vector<std::string> texts(hashes.size());
  std::ranges::transform(hashes, texts.begin(), [](const Hash& hash) { return to_base64(hash); });
  return texts;
}

std::optional<Hash> hash_in(std::string_view base64) {
  const std::optional<std::string> bytes = from_base64(base64);
  Hash hash{};
  if (!bytes || bytes->size() != hash.size()) return std::nullopt;
  std::ranges::copy(*bytes, hash.begin());
  return hash;
}

std::optional<std::vector<Hash>> hashes_in(const std::vector<std::string>& base64) {
  std::vector<Hash> hashes;
  for (const std::string& text : base64) {
    const std::optional<Hash> hash = hash_in(text);
    if (!hash) return std::nullopt;
    hashes.push_back(*hash);
  }
  return hashes;
}

std::vector<std::string> trimmed_lines(std::string_view text, std::string_view file) {
  if (!is_utf8(text) || text.find('\0') != std::string_view::npos)
    throw std::runtime_error(std::string(file) + " is not UTF-8; save it as UTF-8");
  std::vector<std::string> lines = absl::StrSplit(std::string(without_bom(text)), '\n');
  for (std::string& line : lines) absl::StripAsciiWhitespace(&line);
  return lines;
}

}  // namespace kslate
