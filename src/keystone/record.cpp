#include "keystone/record.h"

#include "base/crypto.h"
#include "keystone/owners.h"
#include "model/names.h"

namespace kslate::keystone {

const Json& member(const Json& object, std::string_view name) {
  static const Json nothing;
  const Json* found = object.find(name);
  return found == nullptr ? nothing : *found;
}

bool cites(const Json& written, const Citation& row) {
  const Json* list = written.find("cites");
  return list != nullptr &&
         std::ranges::any_of(list->as_array(), [&](const Json& cited) { return cited.text("digest") == row.digest; });
}

std::string content_digest(const Record& record) { return digest_of(canonical(record.value("content"))); }

std::string Record::id() const { return std::string(id_of(name_)); }

const Json& Record::field(std::string_view field_name) const { return member(member(shown_, "fields"), field_name); }

int64_t Record::version(std::string_view field_name) const {
  const Json* number = field(field_name).find("version");
  return number == nullptr ? 0 : number->as_int64();
}

int64_t Record::count(std::string_view field_name) const {
  const Json* number = field(field_name).find("count");
  return number == nullptr ? version(field_name) : number->as_int64();
}

const Json& Record::value(std::string_view field_name) const { return member(field(field_name), "value"); }

std::string Record::text(std::string_view field_name) const { return std::string(field(field_name).text("value")); }

std::string Record::text(std::string_view field_name, std::string_view member) const {
  return std::string(value(field_name).text(member));
}

Citation Record::cite(std::string_view field_name) const {
  return {name_, std::string(field(field_name).text("digest")), std::string(owner_of_class(class_of(name_)).name)};
}

std::vector<Citation> Record::citations(std::string_view field_name) const {
  const Json* list = field(field_name).find("cites");
  return list == nullptr ? std::vector<Citation>() : from_json<std::vector<Citation>>(*list);
}

bool Record::cites(std::string_view field_name, const Citation& row) const {
  return keystone::cites(field(field_name), row);
}

std::vector<std::string> Record::lists() const {
  std::vector<std::string> names;
  for (const auto& [field_name, shown] : shown_.at("fields").as_object()) {
    if (shown.text("mode") == ops::kAppend) names.push_back(field_name);
  }
  return names;
}

Json Record::values() const {
  Json flat = Json::object({{"id", id()}, {"record", name_}});
  if (!exists()) return flat;
  for (const auto& [field_name, shown] : shown_.at("fields").as_object()) {
    if (const Json* held = shown.find("value")) flat.add(field_name, *held);
  }
  return flat.add("created_at", shown_.at("created_at"));
}

}  // namespace kslate::keystone
