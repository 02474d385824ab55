#include "api/schema.h"

namespace kslate {

Json schema_reference(std::string_view name) {
  return Json::object({{"$ref", std::string("#/components/schemas/").append(name)}});
}

void ObjectSchema::add(std::string_view name, Json schema, bool required) {
  if (!name.empty()) {
    properties_.set(name, std::move(schema));
    if (required) required_.emplace_back(name);
    return;
  }
  for (const auto& [inner, property] : schema.at("properties").as_object()) properties_.set(inner, property);
  const Json::Array& names = schema.at("required").as_array();
  if (required) required_.insert(required_.end(), names.begin(), names.end());
}

Json ObjectSchema::finish() const {
  return Json::object({{"type", "object"}, {"properties", properties_}, {"required", required_}});
}

Json or_null(Json schema) {
  if (const Json* type = schema.find("type")) schema.set("type", Json::Array{*type, "null"});
  return schema;
}

}  // namespace kslate
