#include "rest/openapi.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <map>

#include "base/version.h"
#include "model/refusal.h"
#include "rest/replies.h"

namespace kslate::rest {
namespace {

// The schemas that no struct of api/answers.h gives, as `name: type`. A capitalised type is another schema, `[T]` a
// list and `{T}` a map. A name that ends in `!` is always there, and a type that ends in `?` may be null.
constexpr std::string_view kShapes = R"({
  "Class": {"name!": "string", "revision!": "integer", "description": "string", "fields!": "{object}",
            "roles!": "{object}", "tombstone": "boolean"},
  "Premise": {"record": "string", "field!": "string", "version!": "integer", "kind": "string", "epoch": "string", "inferred": "boolean"},
  "Moved": {"record": "string", "field": "string", "declared_version": "integer", "current_version": "integer",
            "kind": "string", "author": "string", "at": "string", "declared_digest": "string",
            "current_digest": "string?"},
  "Citation": {"record!": "string", "digest!": "string", "store": "string"},
  "ForeignCitation": {"record!": "string", "seq!": "integer", "citation!": "Citation"},
  "Row": {"format!": "integer", "record!": "string", "epoch!": "string", "class_revision!": "integer",
          "seq!": "integer", "prev!": "string?", "at!": "string", "author!": "string", "identity_strength!": "string",
          "op!": "string", "field": "string", "outcome!": "string", "version": "integer", "record_version": "integer",
          "expected_version": "integer", "based_on": "[Premise]", "moved": "[Moved]", "payload_digest!": "string",
          "salt": "string", "value": "", "evidence": "string", "invocation": "object", "redacted": "boolean",
          "txn": "string", "target": "integer", "cites": "[Citation]", "basis": "[Citation]", "answers": "integer",
          "to": "string", "grant_expires_at": "string", "reason": "string", "retry_at": "string",
          "failed": "boolean", "traceparent": "string", "digest!": "string"},
  "Refusal": {"error!": "string", "message!": "string", "record": "string", "field": "string",
              "current_version": "integer", "diff": "string", "moved": "[Moved]", "missing": "[string]",
              "index": "integer", "reason": "string", "allowed": "array", "citation": "Citation",
              "blocked_by": "[Need]", "available_at": "string", "cycle": "[string]"}
})";

Json schema_named(std::string_view type) {
  if (type.empty()) return Json::object();
  const std::string_view inner = type.substr(1, type.size() - 2);
  if (type.front() == '[') return Json::object({{"type", "array"}, {"items", schema_named(inner)}});
  if (type.front() == '{') return Json::object({{"type", "object"}, {"additionalProperties", schema_named(inner)}});
  if (type.back() == '?') return Json::object({{"type", Json::Array{type.substr(0, type.size() - 1), "null"}}});
  if (type.front() <= 'Z') return schema_reference(type);
  return Json::object({{"type", type}});
}

std::string_view type_of(const Parameter& member) {
  if (member.name == "based_on") return "[Premise]";
  return member.name == "cites" || member.name == "basis" ? "[Citation]" : member.type;
}

Json object_schema(const std::vector<Parameter>& members) {
  ObjectSchema object;
  for (const Parameter& member : members) {
    Json property = schema_named(type_of(member));
    if (!member.description.empty()) property.add("description", member.description);
    object.add(member.name, std::move(property), member.required);
  }
  return object.finish();
}

Schemas written_schemas() {
  const Json shapes = parse_json(kShapes);
  Schemas by_name;
  for (const auto& [name, shape] : shapes.as_object()) {
    std::vector<Parameter> members;
    for (const auto& [member, type] : shape.as_object()) {
      members.push_back(
          {std::string_view(member).substr(0, member.find('!')), type.as_string(), "", member.ends_with('!')});
    }
    by_name.emplace(name, object_schema(members));
  }
  return by_name;
}

Json content(std::string_view media_type, Json schema) {
  return Json::object({{std::string(media_type), Json::object({{"schema", std::move(schema)}})}});
}

Json responses(Op operation, Schemas& named) {
  const auto response = [](std::string_view description, std::string_view media_type, Json schema) {
    return Json::object({{"description", description}, {"content", content(media_type, std::move(schema))}});
  };
  const auto status = [&](Success success) { return std::to_string(status_of(operation, success)); };
  const std::string_view media_type = media_type_of(operation);
  const Json answer = operation->answer_schema(named);
  Json by_status = Json::object({{status(Success::kDone), response("Done.", media_type, answer)}});
  if (operation->answering == Answering::kMayFindNoWork)
    by_status.add(status(Success::kNoWork), Json::object({{"description", "There is no work."}}));
  if (operation->answering == Answering::kMayCreate)
    by_status.add(status(Success::kCreated), response("Done, and the write created the record.", media_type, answer));
  std::map<int, std::vector<std::string>> meanings;
  for (const ErrorKind& kind : error_kinds()) {
    meanings[kind.http_status].push_back(fmt::format("`{}`: {}", kind.name, kind.meaning));
  }
  for (const auto& [number, lines] : meanings) {
    by_status.add(std::to_string(number),
                  response(fmt::to_string(fmt::join(lines, " ")), "application/json", schema_reference("Refusal")));
  }
  return by_status;
}

Json describe(const Operation& operation, Schemas& named) {
  Json::Array parameters;
  const auto add = [&](std::string_view place, const Parameter& parameter) {
    parameters.push_back(Json::object({{"name", parameter.name},
                                       {"in", place},
                                       {"required", parameter.required},
                                       {"description", parameter.description},
                                       {"schema", schema_named(parameter.type)}}));
  };
  for (const std::string_view name : {"class", "id", "field"}) {
    if (operation.path.find(fmt::format("{{{}}}", name)) == std::string_view::npos) continue;
    add("path", {name, "string", fmt::format("The record's {}.", name), true});
  }
  if (operation.names_value_request()) add("path", {"request", "integer", "The seq of the request's row.", true});
  add("header", {"X-Kslate-Scope", "string", "A label under which reads become the premises of later writes."});
  Json described = Json::object({{"operationId", operation.name}, {"summary", operation.summary}});
  if (operation.writes()) {
    add("header", {"Idempotency-Key", "string", "Makes a retry return the first receipt and write nothing."});
    add("header", {"traceparent", "string", "A W3C trace context, which is kept with the call's rows."});
    described.add("requestBody",
                  Json::object({{"content", content("application/json", object_schema(operation.parameters))}}));
  } else {
    for (const Parameter& parameter : operation.parameters) add("query", parameter);
  }
  described.add("parameters", std::move(parameters));
  described.add("responses", responses(&operation, named));
  return described;
}

}  // namespace

Json openapi_document(std::span<const Op> operations) {
  Schemas named = written_schemas();
  std::map<std::string, Json::Object> methods_by_path;
  for (const Op operation : operations) {
    methods_by_path[std::string(operation->path)].emplace_back(absl::AsciiStrToLower(std::string(operation->method)),
                                                               describe(*operation, named));
  }
  Json paths = Json::object();
  for (auto& [path, methods] : methods_by_path) paths.add(path, std::move(methods));
  const Json bearer = Json::object({{"bearer", Json::object({{"type", "http"}, {"scheme", "bearer"}})}});
  return Json::object({{"openapi", "3.1.0"},
                       {"info", Json::object({{"title", "kslate"}, {"version", product_version()}})},
                       {"security", Json::Array{Json::object({{"bearer", Json::Array()}})}},
                       {"paths", paths},
                       {"components", Json::object({{"securitySchemes", bearer}, {"schemas", to_json(named)}})}});
}

}  // namespace kslate::rest
