#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"
#include "json/json.h"

// Maps structs to JSON objects and back. A struct takes part by listing its members once:
//
//   static void members(auto& self, auto&& visit) { visit("name", self.name); ... }
//
// An absent optional, an empty string or container and `false` are left out; `always(member)` keeps one in.
// A member that is visited with an empty name has its own members merged into the object; that is for encoding only.
// Decoding ignores unknown members and throws JsonError on a wrong type.

namespace kslate {

/// A member that may be absent, null or a value.
template <class T>
using Nullable = std::optional<std::optional<T>>;

/// An object whose members keep their order.
template <class T>
using Named = std::vector<std::pair<std::string, T>>;

template <class T>
struct Always {
  T& member;
};

template <class T>
Always<T> always(T& member) {
  return {member};
}

namespace codec {

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

template <class T>
bool is_omitted(const T& member) {
  if constexpr (kIs<T, std::optional> || std::is_same_v<T, bool>) {
    return !member;
  } else if constexpr (requires { member.empty(); }) {
    return member.empty();
  } else {
    return false;
  }
}

/// `part`, as an rvalue if `Whole` is one.
template <class Whole, class T>
decltype(auto) part_of(T& part) {
  if constexpr (kIs<std::remove_const_t<T>, Always>) {
    return part_of<Whole>(part.member);
  } else if constexpr (std::is_lvalue_reference_v<Whole> || std::is_same_v<T, std::string>) {
    // A struct's `members` may look at a string after it has been visited.
    return std::as_const(part);
  } else {
    return std::move(part);
  }
}

}  // namespace codec

/// Encodes a value as JSON. Given an rvalue, it moves the strings and JSON values out.
template <class Given>
Json to_json(Given&& value) {
  using T = std::remove_cvref_t<Given>;
  if constexpr (std::is_same_v<T, Timestamp>) {
    return format_time(value);
  } else if constexpr (codec::kIs<T, std::optional>) {
    return value ? to_json(codec::part_of<Given>(*value)) : Json();
  } else if constexpr (requires { value.begin()->second; }) {
    Json object = Json::object();
    object.as_object().reserve(value.size());
    for (auto& [name, item] : value) object.add(name, to_json(codec::part_of<Given>(item)));
    return object;
  } else if constexpr (codec::kIs<T, std::vector>) {
    Json::Array items;
    items.reserve(value.size());
    for (auto& item : value) items.push_back(to_json(codec::part_of<Given>(item)));
    return items;
  } else if constexpr (std::is_constructible_v<Json, T>) {
    return Json(std::forward<Given>(value));
  } else {
    size_t count = 0;
    T::members(value, [&](std::string_view, const auto& member) { count += codec::is_omitted(member) ? 0 : 1; });
    Json object = Json::object();
    object.as_object().reserve(count);
    T::members(value, [&](std::string_view name, auto&& member) {
      if (codec::is_omitted(member)) return;
      Json encoded = to_json(codec::part_of<Given>(member));
      if (name.empty()) {
        Json::Object& merged = encoded.as_object();
        object.as_object().insert(object.as_object().end(), std::move_iterator(merged.begin()),
                                  std::move_iterator(merged.end()));
      } else {
        object.add(name, std::move(encoded));
      }
    });
    return object;
  }
}

template <class T>
void decode_into(const Json& json, T& value) {
  if constexpr (codec::kIs<T, Always>) {
    decode_into(json, value.member);
  } else if constexpr (std::is_same_v<T, Json>) {
    value = json;
  } else if constexpr (std::is_same_v<T, bool>) {
    value = json.as_bool();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    value = json.as_int64();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = json.as_string();
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    const auto time = parse_time(json.as_string());
    if (!time) throw JsonError("must be an RFC 3339 time");
    value = *time;
  } else if constexpr (codec::kIs<T, std::optional>) {
    if (!json.is_null() || codec::kIs<typename T::value_type, std::optional>) decode_into(json, value.emplace());
  } else if constexpr (codec::kIs<T, std::vector>) {
    for (const auto& item : json.as_array()) decode_into(item, value.emplace_back());
  } else if constexpr (codec::kIs<T, std::map>) {
    for (const auto& [name, item] : json.as_object()) decode_into(item, value[name]);
  } else {
    if (!json.is_object()) throw JsonError("must be an object");
    T::members(value, [&](std::string_view name, auto&& member) {
      if (const Json* found = json.find(name)) decode_into(*found, member);
    });
  }
}

template <class T>
T from_json(const Json& json) {
  T value{};
  decode_into(json, value);
  return value;
}

}  // namespace kslate
