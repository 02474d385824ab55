#include <double-conversion/double-to-string.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "json/printer.h"

namespace kslate {
namespace {

// UTF-8 byte order is code point order. UTF-16 order differs only in putting U+10000 and above (lead bytes from
// 0xF0) before U+E000 to U+FFFF (lead bytes 0xEE and 0xEF).
bool utf16_less(std::string_view left, std::string_view right) {
  const auto rank = [](unsigned char byte) { return byte == 0xee || byte == 0xef ? byte + 0x100 : int{byte}; };
  const auto [l, r] = std::ranges::mismatch(left, right);
  if (r == right.end()) return false;
  return l == left.end() || rank(*l) < rank(*r);
}

/// How many bytes at the front of the text need no escape.
size_t plain_length(std::string_view text) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const auto has_byte_below = [](uint64_t word, uint64_t limit) { return (word - kOnes * limit) & ~word & kOnes << 7; };
  size_t length = 0;
  for (uint64_t word = 0; length + sizeof word <= text.size(); length += sizeof word) {
    std::memcpy(&word, text.data() + length, sizeof word);
    if ((has_byte_below(word, ' ') | has_byte_below(word ^ kOnes * '"', 1) | has_byte_below(word ^ kOnes * '\\', 1)) !=
        0)
      break;
  }
  const auto is_plain = [](unsigned char byte) { return byte >= ' ' && byte != '"' && byte != '\\'; };
  while (length < text.size() && is_plain(text[length])) ++length;
  return length;
}

using Layout = Printer::Layout;

}  // namespace

void Printer::write(const Json& value) { std::visit(*this, value.storage()); }

void Printer::operator()(int64_t value) {
  const fmt::format_int digits(value);
  put({digits.data(), digits.size()});
}

void Printer::operator()(uint64_t value) { put(fmt::format_int(value).str()); }

void Printer::operator()(double value) {
  std::array<char, 32> digits{};
  double_conversion::StringBuilder builder(digits.data(), digits.size());
  double_conversion::DoubleToStringConverter::EcmaScriptConverter().ToShortest(value, &builder);
  put(builder.Finalize());
}

void Printer::operator()(const std::string& text) {
  out_.push_back('"');
  for (std::string_view rest = text;;) {
    const size_t plain = plain_length(rest);
    put(rest.substr(0, plain));
    if (plain == rest.size()) break;
    put_escape(rest[plain]);
    rest.remove_prefix(plain + 1);
  }
  out_.push_back('"');
}

void Printer::operator()(const Json::Array& items) {
  put_list('[', items, ']', [&](const Json& item) { write(item); });
}

void Printer::operator()(const Json::Object& members) {
  const auto put_member = [&](const Json::Member& member) {
    (*this)(member.first);
    out_.push_back(':');
    if (layout_ == Layout::kPretty) out_.push_back(' ');
    write(member.second);
  };
  if (layout_ != Layout::kCanonical || std::ranges::is_sorted(members, utf16_less, &Json::Member::first))
    return put_list('{', members, '}', put_member);
  std::vector<std::reference_wrapper<const Json::Member>> sorted(members.begin(), members.end());
  std::ranges::sort(sorted, [](const Json::Member& a, const Json::Member& b) { return utf16_less(a.first, b.first); });
  put_list('{', sorted, '}', put_member);
}

void Printer::put_name(char separator, std::string_view name) {
  out_.push_back(separator);
  out_.push_back('"');
  put(name);
  put("\":");
}

void Printer::put_escape(char c) {
  constexpr std::string_view kShort = "\"\\\b\t\n\f\r";
  constexpr std::string_view kLetters = "\"\\btnfr";
  if (const size_t index = kShort.find(c); index != std::string_view::npos) {
    out_.push_back('\\');
    out_.push_back(kLetters[index]);
  } else {
    fmt::format_to(fmt::appender(out_), "\\u{:04x}", int{c});
  }
}

void Printer::break_line() {
  if (layout_ == Layout::kPretty) put("\n" + std::string(depth_ * 2, ' '));
}

std::string canonical(const Json& value) { return Printer(Layout::kCanonical).print(value); }
std::string compact(const Json& value) { return Printer(Layout::kCompact).print(value); }
std::string pretty(const Json& value) { return Printer(Layout::kPretty).print(value); }

}  // namespace kslate
