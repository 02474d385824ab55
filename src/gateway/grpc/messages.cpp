#include "gateway/grpc/messages.h"

#include <fmt/format.h>
#include <google/protobuf/reflection.h>

#include <algorithm>

#include "base/text.h"
#include "kslate/v1/kslate.pb.h"
#include "model/limits.h"
#include "model/refusal.h"

namespace kslate::rpc {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr std::string_view kJsonSuffix = "_json";

bool holds_json(const FieldDescriptor& field) { return field.name().ends_with(kJsonSuffix); }

std::string member_name(const FieldDescriptor& field) {
  return field.name().substr(0, field.name().size() - (holds_json(field) ? kJsonSuffix.size() : 0));
}

Json object_of(const Message& message);

/// A request's repeated fields are all of messages.
Json member_of(const Message& message, const FieldDescriptor& field) {
  const auto& reflection = *message.GetReflection();
  if (field.is_repeated()) {
    Json::Array items;
    for (const Message& item : reflection.GetRepeatedFieldRef<Message>(message, &field))
      items.push_back(object_of(item));
    return items;
  }
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_BOOL) return reflection.GetBool(message, &field);
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_INT64) return reflection.GetInt64(message, &field);
  if (!holds_json(field)) return reflection.GetString(message, &field);
  try {
    return parse_json(reflection.GetString(message, &field), limits::kNesting);
  } catch (const JsonError& error) {
    throw malformed(fmt::format("{} is not valid JSON: {}", field.name(), error.what()));
  }
}

Json object_of(const Message& message) {
  const auto& reflection = *message.GetReflection();
  // An unknown field could be a newer client's guard, which must not be dropped silently.
  if (!reflection.GetUnknownFields(message).empty()) {
    throw malformed(fmt::format("this gateway's {} has no field {}", message.GetTypeName(),
                                reflection.GetUnknownFields(message).field(0).number()));
  }
  Json object = Json::object();
  for (int index = 0; index < message.GetDescriptor()->field_count(); ++index) {
    const FieldDescriptor& field = *message.GetDescriptor()->field(index);
    const bool zero_counts = field.cpp_type() == FieldDescriptor::CPPTYPE_INT64 && !field.has_presence();
    if (field.is_repeated() ? reflection.FieldSize(message, &field) > 0
                            : zero_counts || reflection.HasField(message, &field)) {
      object.add(member_name(field), member_of(message, field));
    }
  }
  if (object.find("no_premises") != nullptr) {
    if (object.find("based_on") != nullptr) throw malformed("give based_on or no_premises, not both");
    object.add("based_on", Json::Array()).erase("no_premises");
  }
  return object;
}

void add_items(Message& message, const FieldDescriptor& field, const Json& items) {
  const auto& reflection = *message.GetReflection();
  if (field.is_map()) {
    for (const auto& [key, value] : items.as_object())
      fill(*reflection.AddMessage(&message, &field), Json::object({{"key", key}, {"value", value}}));
    return;
  }
  for (const Json& item : items.as_array()) {
    if (item.is_string()) {
      reflection.AddString(&message, &field, item.as_string());
    } else {
      fill(*reflection.AddMessage(&message, &field), item);
    }
  }
}

void set_field(Message& message, const FieldDescriptor& field, const Json& value) {
  const auto& reflection = *message.GetReflection();
  if (holds_json(field) || field.name() == "json") return reflection.SetString(&message, &field, compact(value));
  if (value.is_null()) return;
  if (field.is_repeated()) return add_items(message, field, value);
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      return reflection.SetBool(&message, &field, value.as_bool());
    case FieldDescriptor::CPPTYPE_INT64:
      return reflection.SetInt64(&message, &field, value.as_int64());
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return fill(*reflection.MutableMessage(&message, &field), value);
    default:
      return reflection.SetString(&message, &field, value.as_string());
  }
}

}  // namespace

Call call_of(Op operation, const Message& request) {
  Call call{.op = operation, .members = object_of(request)};
  call.class_name = call.members.text("class_name");
  call.members.erase("class_name");
  call.take_path_from_members();
  if (operation->writes() && compact(call.members).size() > limits::kBodyBytes)
    throw Refusal(Code::kTooLarge, fmt::format("the request is longer than {} bytes as JSON", limits::kBodyBytes));
  return call;
}

void fill(Message& message, const Json& object) {
  for (int index = 0; index < message.GetDescriptor()->field_count(); ++index) {
    const FieldDescriptor& field = *message.GetDescriptor()->field(index);
    if (const Json* value = field.name() == "json" ? &object : object.find(member_name(field)))
      set_field(message, field, *value);
  }
}

std::string status_details(int grpc_status, Json refusal, size_t max_bytes) {
  std::vector<std::string> omitted;
  while (true) {
    v1::Refusal detail;
    fill(detail, refusal);
    detail.mutable_omitted()->Add(omitted.begin(), omitted.end());
    v1::Status status;
    status.set_code(grpc_status);
    status.set_message(std::string(utf8_prefix(refusal.text("message"), kStatusMessageBytes)));
    status.add_details()->PackFrom(detail);
    auto& members = refusal.as_object();
    if (status.ByteSizeLong() <= max_bytes || members.size() == 1) return status.SerializeAsString();
    // The first member is the error's name, which is always kept.
    const auto largest =
        std::ranges::max_element(members.begin() + 1, members.end(), {},
                                 [](const Json::Member& member) { return compact(member.second).size(); });
    omitted.push_back(largest->first);
    members.erase(largest);
  }
}

}  // namespace kslate::rpc
