#include "json/codec.h"
#include "policy/policy.h"

namespace kslate {
namespace {

void add_text(Json& object, std::string_view key, const std::string& text) {
  if (!text.empty()) object.add(key, text);
}

Json describe(const Field& field) {
  Json spec = Json::object({{"mode", kModes(field.mode)}});
  if (field.mode == Mode::kTask) {
    spec.add("lease", format_duration(field.lease));
  } else {
    spec.add("type", kValueTypes(field.type));
  }
  if (field.needs_evidence) spec.add("evidence", "required");
  if (!field.allowed.empty()) spec.add("enum", field.allowed);
  if (field.schema) spec.add("schema", field.schema->document());
  if (field.needs_premises) spec.add("premises", "required");
  if (field.needs_basis) spec.add("basis", "required");
  if (!field.initial.empty()) spec.add("initial", field.initial);
  if (field.transitions) spec.add("transitions", *field.transitions);
  if (!field.depends_on.empty()) spec.add("depends_on", to_json(field.depends_on));
  if (!field.infer) spec.add("infer", false);
  if (field.index) spec.add("index", true);
  if (field.max_attempts) spec.add("max_attempts", *field.max_attempts);
  if (!field.reopen_on.empty()) spec.add("reopen_on", to_json(field.reopen_on));
  add_text(spec, "needs", field.order.needs);
  add_text(spec, "priority", field.order.priority);
  add_text(spec, "not_before", field.order.not_before);
  if (!field.order.required.empty()) spec.add("requires", to_json(field.order.required));
  if (const auto& backoff = field.backoff) {
    spec.add("backoff",
             Json::object({{"first", format_duration(backoff->first)}, {"most", format_duration(backoff->most)}}));
  }
  if (field.max_lease) spec.add("max_lease", format_duration(*field.max_lease));
  add_text(spec, "fence", field.fence);
  if (field.min_strength) spec.add("minIdentityStrength", kStrengths(*field.min_strength));
  add_text(spec, "description", field.description);
  return spec;
}

Json describe(const Role& role) {
  Json spec = Json::object({{"identities", to_json(role.identities)},
                            {"read", to_json(role.read)},
                            {"write", to_json(role.write)},
                            {"claim", to_json(role.claim)}});
  if (!role.request.empty()) spec.add("request", to_json(role.request));
  if (!role.spend.empty()) spec.add("spend", to_json(role.spend));
  if (!role.control.empty()) spec.add("control", to_json(role.control));
  if (role.redact) spec.add("redact", true);
  if (role.deletes) spec.add("delete", true);
  if (role.stops) spec.add("stop", true);
  add_text(spec, "description", role.description);
  return spec;
}

Json describe_each(const auto& parts) {
  Json by_name = Json::object();
  for (const auto& part : parts) by_name.add(part.name, describe(part));
  return by_name;
}

}  // namespace

Json spec_of(const RecordClass& definition) {
  Json spec = Json::object();
  add_text(spec, "description", definition.description);
  add_text(spec, "owner", definition.owner_role);
  add_text(spec, "idPattern", definition.id_pattern);
  spec.add("minIdentityStrength", kStrengths(definition.min_strength));
  spec.add("fields", describe_each(definition.fields));
  spec.add("roles", describe_each(definition.roles));
  spec.add("inferenceWindow", format_duration(definition.inference_window));
  if (const auto& ttl = definition.ttl) {
    spec.add("ttl", Json::object({{"after", format_duration(ttl->after)},
                                  {"from", ttl->from_last_write ? "last_write" : "creation"},
                                  {"onExpire", ttl->archive ? "archive" : "delete"}}));
  }
  if (const auto& rules = definition.checkpoint) {
    spec.add("checkpoint",
             Json::object({{"required", to_json(rules->required)},
                           {"sections", to_json(rules->sections)},
                           {"gate", Json::object({{"field", rules->gate_field}, {"value", rules->gate_value}})}}));
  }
  return spec;
}

}  // namespace kslate
