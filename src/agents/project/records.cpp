#include "agents/project/records.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "api/reads.h"
#include "api/writes.h"
#include "base/text.h"

namespace kslate::agents {

const Json& field_in(const Json& record, std::string_view field) { return record.at("fields").at(field); }

const Json& value_in(const Json& record, std::string_view field) {
  static const Json none;
  const Json* shown = record.at("fields").find(field);
  const Json* value = shown != nullptr ? shown->find("value") : nullptr;
  return value != nullptr ? *value : none;
}

std::string text_in(const Json& record, std::string_view field) {
  const Json& value = value_in(record, field);
  return value.is_string() ? value.as_string() : "";
}

std::optional<Json> read_record(Client& client, const std::string& record, std::string_view fields) {
  Call call = call_on(op<api::GetRecord>(), record);
  if (!fields.empty()) call.members.add("fields", fields);
  Reply reply = client.send(call, {});
  if (reply.refused_with(Code::kNotFound)) return std::nullopt;
  if (reply.refusal) throw std::move(*reply.refusal);
  return std::move(reply.answer);
}

Json::Array list_records(Client& client, std::string_view class_name, const Json& where, std::string_view fields) {
  Json::Array records;
  client.for_each({.op = op<api::ListRecords>(),
                   .class_name = std::string(class_name),
                   .members = Json::object({{"where", where}, {"fields", fields}})},
                  "records", [&](const Json& record) { records.push_back(record); });
  return records;
}

Json write_of(std::string_view operation, std::string_view record, std::string_view field, Json members) {
  return members.add("op", operation).add("record", record).add("field", field);
}

Json giving_back() { return Json::object({{"lease_seconds", 0}, {"postpone_seconds", 0}}); }

Call transaction_of(Json::Array writes) {
  return {.op = op<api::Transaction>(), .members = Json::object({{"writes", std::move(writes)}})};
}

Call call_with(Op operation, std::string_view record, std::string_view field, Json members) {
  Call call = call_on(operation, record, field);
  call.members = std::move(members);
  return call;
}

std::string quoted_lines(std::string_view text, size_t most_bytes) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string whole = "| " + absl::StrReplaceAll(as_utf8(text), {{"\r\n", "\n| "}, {"\n", "\n| "}, {"\r", "\n| "}});
  const std::string_view shown = utf8_prefix(whole, most_bytes);
  if (shown.size() == whole.size()) return whole;
  return fmt::format("{}\n({} more bytes are left out)", shown, whole.size() - shown.size());
}

}  // namespace kslate::agents
