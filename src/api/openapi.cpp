#include "api/openapi.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <map>

#include "api/operations.h"
#include "base/version.h"
#include "model/refusal.h"

namespace kslate {
namespace {

// Each answer's members, as `name: type`. A capitalised type is another schema, `[T]` a list, `{T}` a map, and a
// name that ends in `!` is always there.
constexpr std::string_view kShapes = R"({
  "Identity": {"identity!": "string", "identity_strength!": "string"},
  "ClassList": {"classes!": "[string]"},
  "Class": {"name!": "string", "revision!": "integer", "description": "string", "fields!": "{object}",
            "roles!": "{object}", "tombstone": "boolean"},
  "Premise": {"record": "string", "field!": "string", "version!": "integer", "kind": "string", "epoch": "string", "inferred": "boolean"},
  "Moved": {"record": "string", "field": "string", "declared_version": "integer", "current_version": "integer",
            "kind": "string", "author": "string", "at": "string", "declared_digest": "string",
            "current_digest": "string?"},
  "Citation": {"record!": "string", "digest!": "string", "store": "string"},
  "ForeignCitation": {"record!": "string", "seq!": "integer", "citation!": "Citation"},
  "Source": {"record!": "string", "cited_digest!": "string", "current_digest!": "string?", "state!": "string"},
  "View": {"record!": "Record", "sources!": "[Source]", "basis!": "[Citation]", "elsewhere": "[Citation]",
           "checkpoints": "[Row]", "truncated": "boolean"},
  "Request": {"state!": "string", "request!": "Row", "answer!": "object?"},
  "Requests": {"requests!": "[Row]", "next": "string"},
  "Receipt": {"record!": "string", "field": "string", "role": "string", "version": "integer",
              "record_version!": "integer", "seq!": "integer", "digest!": "string", "epoch!": "string",
              "based_on!": "[Premise]", "op": "string", "owner": "string?", "lease_expires_at": "string?",
              "took_over_from": "string", "replayed": "boolean", "warning": "string", "attempts": "integer",
              "done": "boolean", "unseen": "[string]", "reason": "string", "target": "integer", "request": "integer", "answers": "integer", "state": "string",
              "to": "string", "grant_expires_at": "string"},
  "Receipts": {"receipts!": "[Receipt]", "txn!": "string", "replayed": "boolean"},
  "Records": {"records!": "[Record]", "next": "string"},
  "Link": {"record!": "string", "epoch!": "string", "field!": "string", "version!": "integer", "depth!": "integer",
           "parent": "integer", "author!": "string", "at!": "string", "value": "", "evidence": "string"},
  "Impact": {"dependents!": "[Link]", "hidden!": "integer", "truncated": "boolean"},
  "Why": {"premises!": "[Link]", "hidden!": "integer", "expired": "integer", "truncated": "boolean"},
  "Entry": {"version!": "integer", "value": "", "author!": "string", "evidence": "string", "at!": "string",
            "identity_strength": "string", "digest": "string", "cites": "[Citation]"},
  "Field": {"mode!": "string", "version!": "integer", "count": "integer", "value": "", "author": "string", "evidence": "string",
            "at": "string", "entries": "[Entry]", "truncated": "boolean", "owner": "string?", "instance": "string",
            "lease_expires_at": "string", "state": "string", "attempts": "integer", "outdated": "[Moved]",
            "redacted": "boolean", "identity_strength": "string", "digest": "string", "cites": "[Citation]",
            "to": "string", "grant_expires_at": "string"},
  "Record": {"record!": "string", "record_version!": "integer", "epoch!": "string", "digest!": "string",
             "created_at!": "string", "expires_at": "string?", "fields!": "{Field}"},
  "Resumption": {"record!": "string", "role!": "string", "document": "object", "saved_at!": "string",
                 "saved_record_version!": "integer", "record_version!": "integer", "changed_fields!": "{Field}"},
  "Row": {"format!": "integer", "record!": "string", "epoch!": "string", "class_revision!": "integer",
          "seq!": "integer", "prev!": "string?", "at!": "string", "author!": "string", "identity_strength!": "string",
          "op!": "string", "field": "string", "outcome!": "string", "version": "integer", "record_version": "integer",
          "expected_version": "integer", "based_on": "[Premise]", "moved": "[Moved]", "payload_digest!": "string",
          "salt": "string", "value": "", "evidence": "string", "invocation": "object", "redacted": "boolean",
          "txn": "string", "target": "integer", "cites": "[Citation]", "basis": "[Citation]", "answers": "integer",
          "to": "string", "grant_expires_at": "string", "reason": "string", "digest!": "string"},
  "Rows": {"rows!": "[Row]", "next": "string"},
  "Archive": {"snapshot!": "Record", "rows!": "[Row]", "next": "string"},
  "Verification": {"ok!": "boolean", "rows!": "integer", "head": "string", "chains": "integer", "skipped": "integer",
                   "foreign_citations": "[ForeignCitation]", "next": "string"},
  "Refusal": {"error!": "string", "message!": "string", "record": "string", "field": "string",
              "current_version": "integer", "diff": "string", "moved": "[Moved]", "missing": "[string]",
              "index": "integer", "reason": "string", "allowed": "array", "citation": "Citation"}
})";

Json schema_of(std::string_view type) {
  if (type.empty()) return Json::object();
  const std::string_view inner = type.substr(1, type.size() - 2);
  if (type.front() == '[') return Json::object({{"type", "array"}, {"items", schema_of(inner)}});
  if (type.front() == '{') return Json::object({{"type", "object"}, {"additionalProperties", schema_of(inner)}});
  if (type.back() == '?') return Json::object({{"type", Json::Array{type.substr(0, type.size() - 1), "null"}}});
  if (type.front() <= 'Z') return Json::object({{"$ref", fmt::format("#/components/schemas/{}", type)}});
  return Json::object({{"type", type}});
}

Json object_schema(const std::vector<Parameter>& members) {
  Json properties = Json::object();
  Json::Array required;
  for (const Parameter& member : members) {
    Json property = schema_of(member.name == "based_on"                          ? "[Premise]"
                              : member.name == "cites" || member.name == "basis" ? "[Citation]"
                                                                                 : member.type);
    if (!member.description.empty()) property.add("description", member.description);
    properties.add(member.name, std::move(property));
    if (member.required) required.emplace_back(member.name);
  }
  return Json::object({{"type", "object"}, {"properties", properties}, {"required", required}});
}

Json schemas() {
  const Json shapes = parse_json(kShapes);
  Json by_name = Json::object();
  for (const auto& [name, shape] : shapes.as_object()) {
    std::vector<Parameter> members;
    for (const auto& [member, type] : shape.as_object()) {
      members.push_back(
          {std::string_view(member).substr(0, member.find('!')), type.as_string(), "", member.ends_with('!')});
    }
    by_name.add(name, object_schema(members));
  }
  return by_name;
}

Json content(std::string_view media_type, Json schema) {
  return Json::object({{std::string(media_type), Json::object({{"schema", std::move(schema)}})}});
}

Json responses(const Operation& operation) {
  const auto response = [](std::string_view description, std::string_view media_type, std::string_view shape) {
    return Json::object({{"description", description}, {"content", content(media_type, schema_of(shape))}});
  };
  const std::string_view media_type = media_type_of(operation.op);
  Json by_status =
      Json::object({{operation.op == Op::kRequest ? "202" : "200", response("Done.", media_type, operation.answer)}});
  if (operation.op == Op::kClaimNext) by_status.add("204", Json::object({{"description", "There is no work."}}));
  if (operation.verb && Command{.verb = *operation.verb}.writes_field()) {
    by_status.add("201", response("Done, and the write created the record.", media_type, operation.answer));
  }
  std::map<int, std::vector<std::string>> meanings;
  for (const ErrorKind& kind : error_kinds()) {
    meanings[kind.http_status].push_back(fmt::format("`{}`: {}", kind.name, kind.meaning));
  }
  for (const auto& [status, lines] : meanings) {
    by_status.add(std::to_string(status),
                  response(fmt::to_string(fmt::join(lines, " ")), "application/json", "Refusal"));
  }
  return by_status;
}

Json describe(const Operation& operation) {
  Json::Array parameters;
  const auto add = [&](std::string_view place, const Parameter& parameter) {
    parameters.push_back(Json::object({{"name", parameter.name},
                                       {"in", place},
                                       {"required", parameter.required},
                                       {"description", parameter.description},
                                       {"schema", schema_of(parameter.type)}}));
  };
  for (const std::string_view name : {"class", "id", "field"}) {
    if (operation.path.find(fmt::format("{{{}}}", name)) == std::string_view::npos) continue;
    add("path", {name, "string", fmt::format("The record's {}.", name), true});
  }
  if (operation.names_request()) add("path", {"request", "integer", "The seq of the request's row.", true});
  add("header", {"X-Kslate-Scope", "string", "A label under which reads become the premises of later writes."});
  Json described = Json::object({{"operationId", operation.name}, {"summary", operation.summary}});
  if (operation.writes()) {
    add("header", {"Idempotency-Key", "string", "Makes a retry return the first receipt and write nothing."});
    described.add("requestBody",
                  Json::object({{"content", content("application/json", object_schema(operation.parameters))}}));
  } else {
    for (const Parameter& parameter : operation.parameters) add("query", parameter);
  }
  described.add("parameters", std::move(parameters));
  described.add("responses", responses(operation));
  return described;
}

}  // namespace

Json openapi_document() {
  std::map<std::string, Json::Object> methods_by_path;
  for (const Operation& operation : operations()) {
    methods_by_path[std::string(operation.path)].emplace_back(absl::AsciiStrToLower(std::string(operation.method)),
                                                              describe(operation));
  }
  Json paths = Json::object();
  for (auto& [path, methods] : methods_by_path) paths.add(path, std::move(methods));
  const Json bearer = Json::object({{"bearer", Json::object({{"type", "http"}, {"scheme", "bearer"}})}});
  return Json::object({{"openapi", "3.1.0"},
                       {"info", Json::object({{"title", "kslate"}, {"version", product_version()}})},
                       {"security", Json::Array{Json::object({{"bearer", Json::Array()}})}},
                       {"paths", paths},
                       {"components", Json::object({{"securitySchemes", bearer}, {"schemas", schemas()}})}});
}

}  // namespace kslate
