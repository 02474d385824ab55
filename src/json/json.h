#pragma once

#include <concepts>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace kslate {

/// Text that is not JSON, or a document without the expected shape.
class JsonError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Text that does not even have JSON's grammar.
class JsonSyntaxError : public JsonError {
  using JsonError::JsonError;
};

/// A JSON value that keeps 64-bit integers exact. Objects keep the order in which members were added.
/// Asking for another type than the one held throws JsonError.
class Json {
 public:
  using Array = std::vector<Json>;
  using Member = std::pair<std::string, Json>;
  using Object = std::vector<Member>;
  using Storage = std::variant<std::nullptr_t, bool, int64_t, uint64_t, double, std::string, Array, Object>;

  Json();
  Json(std::nullptr_t);
  Json(bool value);
  Json(int64_t value);
  Json(int value) : Json(int64_t{value}) {}
  Json(uint64_t value);
  /// Must be finite. A whole number that a double holds exactly becomes an integer.
  Json(double value);
  Json(std::string value);
  Json(std::string_view value) : Json(std::string(value)) {}
  Json(const char* value) : Json(std::string(value)) {}
  Json(Array value);
  Json(Object value);
  Json(const Json&);
  Json(Json&&) noexcept;
  Json& operator=(const Json&);
  Json& operator=(Json&&) noexcept;
  ~Json();

  static Json object(std::initializer_list<Member> members = {});

  bool is_null() const { return holds<std::nullptr_t>(); }
  bool is_bool() const { return holds<bool>(); }
  bool is_int64() const { return holds<int64_t>(); }
  bool is_number() const { return holds<int64_t>() || holds<uint64_t>() || holds<double>(); }
  bool is_whole_number() const;
  bool is_string() const { return holds<std::string>(); }
  bool is_array() const { return holds<Array>(); }
  bool is_object() const { return holds<Object>(); }

  bool as_bool() const;
  int64_t as_int64() const;
  /// Any number, rounded if need be.
  double as_double() const;
  const std::string& as_string() const;
  const Array& as_array() const;
  Array& as_array();
  const Object& as_object() const;
  Object& as_object();
  const Storage& storage() const { return value_; }

  /// The member, or null if there is none or this is no object.
  const Json* find(std::string_view name) const;
  /// The member, which must exist.
  const Json& at(std::string_view name) const;
  /// The member's text, or "" if it is absent or no string.
  std::string_view text(std::string_view name) const;
  /// Appends a member that the caller knows to be new. Returns this object, as `set` does.
  Json& add(std::string_view name, Json value);
  Json& set(std::string_view name, Json value);
  void erase(std::string_view name);

  /// Equal when the canonical forms are.
  bool operator==(const Json& other) const;

 private:
  template <class T>
  bool holds() const {
    return std::holds_alternative<T>(value_);
  }

  Storage value_;
};

/// Parses strictly: UTF-8, no lone surrogate, no repeated key, no number that would be silently rounded or overflow,
/// at most `max_depth` nested containers. The default depth admits anything that a store holds.
Json parse_json(std::string_view text, size_t max_depth = 128);

/// Roughly how many bytes the value takes in memory.
size_t weight_of(const Json& value);
/// How many containers are nested in the value, itself included.
size_t depth_of(const Json& value);

/// RFC 8785, except that integers from -2^63 to 2^64-1 keep their digits.
std::string canonical(const Json& value);
/// Like `canonical`, but keeps members in their own order.
std::string compact(const Json& value);
/// Indented by two spaces, members in their own order.
std::string pretty(const Json& value);

}  // namespace kslate
