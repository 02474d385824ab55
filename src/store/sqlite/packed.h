#pragma once

#include <array>

#include "json/codec.h"

// The binary form of states, labelled reads and kept answers. It takes the same structs as json/codec.h, but knows a
// member by its place in `members`, so a stored struct may gain members only at the end of that list.
namespace kslate::sqlite {

/// Writes the parts of one value. It shortens a time, or a text, by reference to those just before it.
class Packer {
 public:
  Packer();

  void number(int64_t value);
  void time(Timestamp value);
  /// The text must outlive the packer.
  void text(std::string_view value);
  void json(const Json& value);
  std::string finish() && { return std::move(bytes_); }

  static constexpr char kMark = 1;
  static constexpr size_t kRecentTexts = 8;

 private:
  void counted(std::string_view bytes);

  std::string bytes_;
  Timestamp last_time_;
  std::array<std::string_view, kRecentTexts> recent_;
  size_t texts_ = 0;
};

/// Reads what a Packer wrote. Damage is thrown as a JsonError.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes);

  int64_t number();
  /// The number of items that follow.
  int64_t count();
  Timestamp time();
  std::string text();
  Json json();
  static void require(bool is_intact);
  void finish() const { require(rest_.empty()); }

 private:
  std::string_view take(int64_t length);

  std::string_view rest_;
  Timestamp last_time_;
  std::array<std::string_view, Packer::kRecentTexts> recent_;
  size_t texts_ = 0;
};

template <class T>
void pack_into(Packer& out, const T& value) {
  if constexpr (std::is_same_v<T, int64_t>) {
    out.number(value);
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    out.time(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.text(value);
  } else if constexpr (std::is_same_v<T, Json>) {
    out.json(value);
  } else if constexpr (codec::kIs<T, std::optional>) {
    pack_into(out, *value);
  } else if constexpr (codec::kIs<T, std::pair>) {
    pack_into(out, value.first);
    pack_into(out, value.second);
  } else if constexpr (codec::kIs<T, std::vector> || codec::kIs<T, std::map>) {
    out.number(std::ssize(value));
    for (const auto& item : value) pack_into(out, item);
  } else if constexpr (!std::is_same_v<T, bool>) {
    // A bit for each member says whether it is there, which is all that a `bool` needs.
    int64_t present = 0;
    int place = 0;
    T::members(value, [&](std::string_view, const auto& member) {
      present |= int64_t{!codec::is_omitted(member)} << place++;
    });
    out.number(present);
    T::members(value, [&](std::string_view, const auto& member) {
      if (!codec::is_omitted(member)) pack_into(out, member);
    });
  }
}

template <class T>
void unpack_into(Unpacker& in, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    value = true;
  } else if constexpr (std::is_same_v<T, int64_t>) {
    value = in.number();
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    value = in.time();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.text();
  } else if constexpr (std::is_same_v<T, Json>) {
    value = in.json();
  } else if constexpr (codec::kIs<T, std::optional>) {
    unpack_into(in, value.emplace());
  } else if constexpr (codec::kIs<T, std::vector>) {
    const int64_t count = in.count();
    value.reserve(count + 1);
    while (std::ssize(value) < count) unpack_into(in, value.emplace_back());
  } else if constexpr (codec::kIs<T, std::map>) {
    for (int64_t left = in.count(); left > 0; --left)
      unpack_into(in, value.try_emplace(value.end(), in.text())->second);
  } else {
    int64_t present = in.number();
    T::members(value, [&](std::string_view, auto& member) {
      if ((present & 1) != 0) unpack_into(in, member);
      present >>= 1;
    });
    Unpacker::require(present == 0);
  }
}

template <class T>
std::string pack(const T& value) {
  Packer out;
  pack_into(out, value);
  return std::move(out).finish();
}

/// Also takes the value as JSON, which is how format 1 stored it. Throws JsonError if it is damaged.
template <class T>
T unpack(std::string_view bytes) {
  if (!bytes.starts_with(Packer::kMark)) return from_json<T>(parse_json(bytes));
  Unpacker in(bytes);
  T value{};
  unpack_into(in, value);
  in.finish();
  return value;
}

}  // namespace kslate::sqlite
