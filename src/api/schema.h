#pragma once

#include <map>
#include <string>

#include "json/codec.h"

// The JSON Schemas of answers, made from the structs that the codec encodes.
namespace kslate {

/// Named schemas, which other schemas can refer to.
using Schemas = std::map<std::string, Json, std::less<>>;

Json schema_reference(std::string_view name);

/// Builds the schema of an object from those of its members.
class ObjectSchema {
 public:
  /// Adds a member. If `name` is empty, `schema` must describe an object, whose members are merged in.
  void add(std::string_view name, Json schema, bool required);
  Json finish() const;

 private:
  Json properties_ = Json::object();
  Json::Array required_;
};

/// Lets `schema` also be null.
Json or_null(Json schema);

template <class T>
Json schema_of(Schemas& named);

/// A struct's schema written out in full, not as a reference.
template <class T>
Json schema_of_members(Schemas& named) {
  ObjectSchema object;
  const T blank{};
  T::members(blank, [&]<class Member>(std::string_view name, const Member& member) {
    object.add(name, schema_of<Member>(named), !codec::is_omitted(member));
  });
  return object.finish();
}

/// The schema of `T`. A struct with a `kSchemaName` gives a reference to that name, and is added to `named` if absent.
template <class T>
Json schema_of(Schemas& named) {
  const auto typed = [](const char* type) { return Json::object({{"type", type}}); };
  if constexpr (codec::kIs<T, Always>) {
    using Inner = std::remove_cvref_t<decltype(T::member)>;
    return codec::kIs<Inner, std::optional> ? or_null(schema_of<Inner>(named)) : schema_of<Inner>(named);
  } else if constexpr (codec::kIs<T, std::optional>) {
    using Inner = typename T::value_type;
    return codec::kIs<Inner, std::optional> ? or_null(schema_of<Inner>(named)) : schema_of<Inner>(named);
  } else if constexpr (std::is_same_v<T, Json>) {
    return Json::object();
  } else if constexpr (std::is_same_v<T, bool>) {
    return typed("boolean");
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return typed("integer");
  } else if constexpr (std::is_convertible_v<T, std::string_view> || std::is_same_v<T, Timestamp>) {
    return typed("string");
  } else if constexpr (requires(T object) { object.begin()->second; }) {
    return typed("object").add("additionalProperties", schema_of<typename T::value_type::second_type>(named));
  } else if constexpr (codec::kIs<T, std::vector>) {
    return typed("array").add("items", schema_of<typename T::value_type>(named));
  } else if constexpr (requires { T::kSchemaName; }) {
    if constexpr (!std::is_base_of_v<Json, T>) named.emplace(T::kSchemaName, schema_of_members<T>(named));
    return schema_reference(T::kSchemaName);
  } else if constexpr (std::is_base_of_v<Json, T>) {
    return typed("object");
  } else {
    return schema_of_members<T>(named);
  }
}

}  // namespace kslate
