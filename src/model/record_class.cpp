#include "model/record_class.h"

#include "base/text.h"
#include "model/refusal.h"

namespace kslate {

bool has_type(const Json& value, ValueType type) {
  switch (type) {
    case ValueType::kString:
      return value.is_string();
    case ValueType::kNumber:
      return value.is_number();
    case ValueType::kInteger:
      return value.is_whole_number();
    case ValueType::kBoolean:
      return value.is_bool();
    case ValueType::kObject:
      return value.is_object();
    case ValueType::kArray:
      return value.is_array();
    case ValueType::kJson:
      break;
  }
  return true;
}

std::string spelled(const Json& value) { return value.is_string() ? value.as_string() : compact(value); }

std::string spelled(const Json::Array& values) {
  std::string text;
  for (const Json& value : values) text.append(&value == values.data() ? "" : ", ").append(spelled(value));
  return text;
}

const Field* RecordClass::field(std::string_view field_name) const {
  const auto found = std::ranges::find(fields, field_name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

const Role* RecordClass::role(std::string_view role_name) const {
  const auto found = std::ranges::find(roles, role_name, &Role::name);
  return found == roles.end() ? nullptr : &*found;
}

bool RecordClass::holds_needs(std::string_view field_name) const {
  return !field_name.empty() &&
         std::ranges::any_of(fields, [&](const Field& task) { return task.order.needs == field_name; });
}

ClassPtr Catalog::require(std::string_view name) const {
  ClassPtr found = find(name);
  if (!found) throw Refusal(Code::kNotFound, "there is no class " + in_quotes(name) + "; list the classes");
  return found;
}

ClassPtr Catalog::find(std::string_view name) const {
  const auto found = classes.find(name);
  return found == classes.end() ? nullptr : found->second;
}

}  // namespace kslate
