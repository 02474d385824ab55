#include "store/sqlite/packed_text.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace kslate::sqlite {
namespace {

/// A run of digits is stored as its mark, its length, and two digits to a byte.
struct Alphabet {
  constexpr Alphabet(std::string_view before, std::string_view its_digits) : prefix(before), digits(its_digits) {
    values.fill(-1);
    for (size_t value = 0; value < digits.size(); ++value) values[digits[value]] = static_cast<int8_t>(value);
    for (size_t byte = 0; byte < pairs.size(); ++byte) pairs[byte] = {digits[byte >> 4], digits[byte & 15]};
  }

  int value_of(char digit) const { return values[static_cast<unsigned char>(digit)]; }

  std::string_view prefix;
  std::string_view digits;
  std::array<int8_t, 256> values{};
  std::array<std::array<char, 2>, 256> pairs{};
};

// These tables are part of the store's format.
constexpr char kEscape = 1;
constexpr size_t kFirstAlphabet = 2;
constexpr std::array kAlphabets{Alphabet("sha256:", "0123456789abcdef"), Alphabet("", "0123456789abcdef"),
                                Alphabet("", "0123456789-:.TZ+")};
constexpr size_t kFirstPhrase = kFirstAlphabet + kAlphabets.size();
constexpr size_t kMarks = 32;
/// Each starts with a comma or a brace, and a quote. A phrase stands before any shorter one that it starts with.
constexpr std::array<std::string_view, kMarks - kFirstPhrase> kPhrases{
    R"({"at":")",
    R"(,"attempts":)",
    R"(,"author":")",
    R"(,"based_on":[)",
    R"(,"class_revision":)",
    R"(,"digest":")",
    R"(,"epoch":")",
    R"({"epoch":")",
    R"(,"expected_version":)",
    R"(,"expires_at":")",
    R"(,"field":")",
    R"({"field":")",
    R"(,"format":1,"identity_strength":"shared-secret")",
    R"(,"format":1,"identity_)",
    R"(,"inferred":true)",
    R"(,"lease_expires_at":")",
    R"(,"op":")",
    R"(,"outcome":"APPLIED")",
    R"(,"owner":)",
    R"(,"payload_digest":")",
    R"(,"prev":")",
    R"(,"record":")",
    R"({"record":")",
    R"(,"record_version":)",
    R"(,"seq":)",
    R"(,"txn":")",
    R"(,"version":)"};

constexpr size_t kShortestRun = 16;
constexpr size_t kLongestRun = 255;

bool is_mark(char byte) { return byte != 0 && static_cast<unsigned char>(byte) < kMarks; }

/// Packs the run of digits at the front of `text`, if there is one, and removes it.
void pack_digits(std::string_view& text, char*& out) {
  for (size_t number = 0; number < kAlphabets.size(); ++number) {
    const Alphabet& alphabet = kAlphabets[number];
    if (!text.starts_with(alphabet.prefix)) continue;
    const std::string_view rest = text.substr(alphabet.prefix.size(), kLongestRun);
    size_t length = 0;
    while (length < rest.size() && alphabet.value_of(rest[length]) >= 0) ++length;
    if (length < kShortestRun) continue;
    char* next = out;
    *next++ = static_cast<char>(kFirstAlphabet + number);
    *next++ = static_cast<char>(length);
    for (size_t index = 0; index + 1 < length; index += 2)
      *next++ = static_cast<char>(alphabet.value_of(rest[index]) << 4 | alphabet.value_of(rest[index + 1]));
    if (length % 2 != 0) *next++ = static_cast<char>(alphabet.value_of(rest[length - 1]) << 4);
    out = next;
    return text.remove_prefix(alphabet.prefix.size() + length);
  }
}

/// The number of the phrase at the front of `text`, or -1.
int phrase_at(std::string_view text) {
  static const auto by_initial = [] {
    std::array<std::vector<int>, 256> numbers;
    for (int number = 0; number < std::ssize(kPhrases); ++number) numbers[kPhrases[number][2]].push_back(number);
    return numbers;
  }();
  if (text.size() < 4 || text[1] != '"') return -1;
  for (const int number : by_initial[static_cast<unsigned char>(text[2])]) {
    if (kPhrases[number][3] == text[3] && text.starts_with(kPhrases[number])) return number;
  }
  return -1;
}

void unpack_digits(const Alphabet& alphabet, std::string_view& packed, std::string& text) {
  const size_t length = static_cast<unsigned char>(packed.front());
  const std::string_view bytes = packed.substr(1, (length + 1) / 2);
  packed.remove_prefix(1 + bytes.size());
  std::array<char, kLongestRun + 1> digits;
  char* out = digits.data();
  for (const unsigned char byte : bytes) out = std::copy_n(alphabet.pairs[byte].data(), 2, out);
  text.append(alphabet.prefix).append(digits.data(), std::min(length, 2 * bytes.size()));
}

}  // namespace

std::string pack_text(std::string_view text) {
  std::string packed(2 * text.size(), '\0');
  char* out = packed.data();
  if (text.size() >= kShortestRun) pack_digits(text, out);
  while (!text.empty()) {
    char last = text.front();
    if (const int number = last == ',' || last == '{' ? phrase_at(text) : -1; number >= 0) {
      *out++ = static_cast<char>(kFirstPhrase + number);
      last = kPhrases[number].back();
      text.remove_prefix(kPhrases[number].size());
    } else {
      if (is_mark(last)) *out++ = kEscape;
      *out++ = last;
      text.remove_prefix(1);
    }
    if (last == '"' && !text.starts_with(',')) pack_digits(text, out);
  }
  packed.resize(out - packed.data());
  return packed;
}

std::string unpack_text(std::string_view packed) {
  std::string text;
  if (packed.size() >= kShortestRun) text.reserve(3 * packed.size());
  while (true) {
    const size_t plain = std::ranges::find_if(packed, is_mark) - packed.begin();
    text.append(packed.substr(0, plain));
    if (plain == packed.size()) return text;
    const size_t mark = static_cast<unsigned char>(packed[plain]);
    packed.remove_prefix(plain + 1);
    if (mark >= kFirstPhrase) {
      text.append(kPhrases[mark - kFirstPhrase]);
    } else if (packed.empty()) {
      return text + static_cast<char>(mark);
    } else if (mark >= kFirstAlphabet) {
      unpack_digits(kAlphabets[mark - kFirstAlphabet], packed, text);
    } else {
      text.push_back(packed.front());
      packed.remove_prefix(1);
    }
  }
}

}  // namespace kslate::sqlite
