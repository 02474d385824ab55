#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace kslate {

/// The spellings of an enum whose values count from zero.
template <class Enum, size_t Count>
struct Spellings {
  std::array<std::string_view, Count> names;

  std::string_view operator()(Enum value) const { return names.at(static_cast<size_t>(value)); }
  std::optional<Enum> parse(std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) return std::nullopt;
    return static_cast<Enum>(found - names.begin());
  }
};

/// Whether `text` can name a class, field or role: 1 to 128 of letters, digits, `_`, `-` and `.`, not starting with the
/// last two. Such a name needs no escaping in a URL, a list or `field@version`.
bool is_name(std::string_view text);

/// A record's name is `CLASS/ID`.
std::string record_name(std::string_view class_name, std::string_view id);
std::string_view class_of(std::string_view record);
/// The `ID` of `CLASS/ID`; empty if there is no `/`.
std::string_view id_of(std::string_view record);

/// A premise's name: `field`, or `CLASS/ID/field` if it is on another record.
std::string premise_name(std::string_view record, std::string_view field);

}  // namespace kslate
