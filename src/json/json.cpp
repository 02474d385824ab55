#include "json/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace kslate {
namespace {

template <class T, class Storage>
auto& held(Storage& storage, std::string_view expected) {
  auto* value = std::get_if<T>(&storage);
  if (value == nullptr) throw JsonError(fmt::format("must be {}", expected));
  return *value;
}

}  // namespace

Json::Json() = default;
Json::Json(std::nullptr_t) {}
Json::Json(bool value) : value_(value) {}
Json::Json(int64_t value) : value_(value) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(Array value) : value_(std::move(value)) {}
Json::Json(Object value) : value_(std::move(value)) {}
Json::Json(const Json&) = default;
Json::Json(Json&&) noexcept = default;
Json& Json::operator=(const Json&) = default;
Json& Json::operator=(Json&&) noexcept = default;
Json::~Json() = default;

Json::Json(uint64_t value) : value_(value) {
  if (std::in_range<int64_t>(value)) value_ = static_cast<int64_t>(value);
}

Json::Json(double value) : value_(value) {
  if (std::abs(value) <= 0x1p53 && std::trunc(value) == value) value_ = static_cast<int64_t>(value);
}

Json Json::object(std::initializer_list<Member> members) { return {Object(members)}; }

bool Json::is_whole_number() const {
  const double* real = std::get_if<double>(&value_);
  return real == nullptr ? is_number() : std::trunc(*real) == *real;
}

bool Json::as_bool() const { return held<bool>(value_, "true or false"); }
int64_t Json::as_int64() const { return held<int64_t>(value_, "an integer"); }
double Json::as_double() const {
  if (const auto* real = std::get_if<double>(&value_)) return *real;
  return holds<uint64_t>() ? static_cast<double>(std::get<uint64_t>(value_)) : static_cast<double>(as_int64());
}

const std::string& Json::as_string() const { return held<std::string>(value_, "a string"); }
const Json::Array& Json::as_array() const { return held<Array>(value_, "an array"); }
Json::Array& Json::as_array() { return held<Array>(value_, "an array"); }
const Json::Object& Json::as_object() const { return held<Object>(value_, "an object"); }
Json::Object& Json::as_object() { return held<Object>(value_, "an object"); }

const Json* Json::find(std::string_view name) const {
  if (!is_object()) return nullptr;
  for (const auto& [key, value] : as_object()) {
    if (key == name) return &value;
  }
  return nullptr;
}

const Json& Json::at(std::string_view name) const {
  const Json* member = find(name);
  if (member == nullptr) throw JsonError(fmt::format("the member '{}' is missing", name));
  return *member;
}

std::string_view Json::text(std::string_view name) const {
  const Json* member = find(name);
  return member != nullptr && member->is_string() ? std::string_view(member->as_string()) : "";
}

Json& Json::add(std::string_view name, Json value) {
  as_object().emplace_back(name, std::move(value));
  return *this;
}

Json& Json::set(std::string_view name, Json value) {
  const auto member = std::ranges::find(as_object(), name, &Member::first);
  if (member == as_object().end()) return add(name, std::move(value));
  member->second = std::move(value);
  return *this;
}

void Json::erase(std::string_view name) {
  std::erase_if(as_object(), [&](const Member& member) { return member.first == name; });
}

bool Json::operator==(const Json& other) const {
  if (is_string() || other.is_string()) return is_string() && other.is_string() && as_string() == other.as_string();
  return canonical(*this) == canonical(other);
}

}  // namespace kslate
