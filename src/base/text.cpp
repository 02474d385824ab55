#include "base/text.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

namespace kslate {
namespace {

bool is_control(uint32_t c) { return c < 0x20 || (c >= 0x7f && c <= 0x9f); }

bool moves_the_cursor(uint32_t c) { return (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069); }

bool is_space(uint32_t c) {
  return (c >= 0x09 && c <= 0x0d) || c == 0x20 || c == 0x85 || c == 0xa0 || c == 0x1680 ||
         (c >= 0x2000 && c <= 0x200b) || c == 0x2028 || c == 0x2029 || c == 0x202f || c == 0x205f || c == 0x3000 ||
         c == 0xfeff;
}

template <class Predicate>
bool all_characters(std::string_view text, Predicate holds) {
  for (const auto* at = text.begin(); at != text.end();) {
    if (!holds(utf8::unchecked::next(at))) return false;
  }
  return true;
}

}  // namespace

bool is_utf8(std::string_view bytes) { return utf8::is_valid(bytes.begin(), bytes.end()); }

std::string as_utf8(std::string_view bytes) {
  std::string text;
  utf8::replace_invalid(bytes.begin(), bytes.end(), std::back_inserter(text));
  return text;
}

bool is_plain_text(std::string_view bytes) {
  return is_utf8(bytes) && all_characters(bytes, [](uint32_t c) { return !is_control(c); });
}

bool is_blank(std::string_view text) { return all_characters(text, is_space); }

std::string_view utf8_prefix(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && (text[max_bytes] & 0xc0) == 0x80) --max_bytes;
  return text.substr(0, max_bytes);
}

std::string printable(std::string_view bytes) {
  const std::string text = as_utf8(bytes);
  std::string shown;
  for (auto at = text.begin(); at != text.end();) {
    const uint32_t c = utf8::unchecked::next(at);
    if (c == '\n') {
      shown += "\\n";
    } else if (c == '\r') {
      shown += "\\r";
    } else if (c == '\t') {
      shown += "\\t";
    } else if (is_control(c) || moves_the_cursor(c)) {
      shown += fmt::format("\\u{:04x}", c);
    } else {
      utf8::unchecked::append(c, std::back_inserter(shown));
    }
  }
  return shown;
}

std::string printable_json(std::string_view json_text) {
  std::string shown;
  for (const auto* at = json_text.begin(); at != json_text.end();) {
    const auto* start = at;
    const uint32_t c = utf8::next(at, json_text.end());
    if (c >= 0x7f && (is_control(c) || moves_the_cursor(c))) {
      shown += fmt::format("\\u{:04x}", c);
    } else {
      shown.append(start, at);
    }
  }
  return shown;
}

std::string_view without_bom(std::string_view text) {
  return utf8::starts_with_bom(text.begin(), text.end()) ? text.substr(sizeof(utf8::bom)) : text;
}

std::string in_quotes(std::string_view bytes) {
  constexpr size_t kShownBytes = 80;
  return fmt::format("'{}{}'", printable(utf8_prefix(bytes, kShownBytes)), bytes.size() > kShownBytes ? "..." : "");
}

std::string some_of(const std::vector<std::string_view>& names) {
  constexpr ptrdiff_t kMost = 40;
  return fmt::format("{}{}", fmt::join(names.begin(), names.begin() + std::min(std::ssize(names), kMost), ", "),
                     std::ssize(names) > kMost ? ", ..." : "");
}

namespace {

std::string letters_of(std::string_view name) {
  std::string letters = absl::AsciiStrToLower(std::string(name));
  std::erase_if(letters, [](char letter) { return !absl::ascii_isalnum(letter); });
  return letters;
}

size_t edit_distance(const std::string& from, const std::string& to) {
  std::vector<size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    size_t diagonal = costs[0]++;
    for (size_t index = 1; index < costs.size(); ++index) {
      const size_t replaced = diagonal + (letter == to[index - 1] ? 0 : 1);
      diagonal = std::exchange(costs[index], std::min({replaced, costs[index] + 1, costs[index - 1] + 1}));
    }
  }
  return costs.back();
}

}  // namespace

std::string_view nearest_name(std::string_view typed, const std::vector<std::string_view>& names) {
  const std::string letters = letters_of(typed);
  std::string_view nearest;
  size_t least = letters.size() < 3 ? 2 : 3;
  for (const std::string_view name : names) {
    if (letters.size() > name.size() + least) continue;
    if (const size_t distance = edit_distance(letters, letters_of(name)); distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace kslate
