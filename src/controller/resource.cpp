#include "controller/resource.h"

#include "base/text.h"
#include "json/codec.h"

namespace kslate {
namespace {

constexpr std::string_view kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";
constexpr size_t kSpecDepth = 64;
constexpr size_t kMessageBytes = 4 << 10;

/// `kubectl apply` drops the members that are null, such as a field declared as `notes:`, from what it sends. Its
/// annotation keeps them.
void restore_nulls(Json& sent, const Json& typed) {
  if (sent.is_array() && typed.is_array() && sent.as_array().size() == typed.as_array().size()) {
    for (size_t i = 0; i < sent.as_array().size(); ++i) restore_nulls(sent.as_array()[i], typed.as_array()[i]);
  }
  if (!sent.is_object() || !typed.is_object()) return;
  for (auto& [name, member] : sent.as_object()) {
    if (const Json* original = typed.find(name)) restore_nulls(member, *original);
  }
  for (const auto& [name, member] : typed.as_object()) {
    if (member.is_null() && sent.find(name) == nullptr) sent.add(name, nullptr);
  }
}

}  // namespace

std::string_view Resource::annotation(std::string_view key) const {
  const Json* annotations = metadata_.find("annotations");
  return annotations == nullptr ? "" : annotations->text(key);
}

Json Resource::wish() const { return Json::Array{metadata_.at("generation"), adopts(), annotation(kLastApplied)}; }

PolicyClass Resource::policy_class() const {
  Json spec;
  try {
    spec = parse_json(compact(object_.at("spec")), kSpecDepth);
  } catch (const JsonError& error) {
    throw ConfigError(std::string("spec: ") + error.what());
  }
  try {
    restore_nulls(spec, parse_json(annotation(kLastApplied)).at("spec"));
  } catch (const JsonError&) {  // NOLINT(bugprone-empty-catch): other clients leave no such annotation.
  }
  return load_class(node_from_json(name(), "metadata.name"), node_from_json(spec, "spec"));
}

std::optional<Json> Resource::status_patch(const Readiness& readiness, std::optional<int64_t> revision,
                                           Timestamp now) const {
  const Json& generation = metadata_.at("generation");
  const std::string_view ready = readiness.reason == Readiness::kLoaded ? "True" : "False";
  const Json* old = object_.find("status");
  const Json* conditions = old == nullptr ? nullptr : old->find("conditions");
  std::string since = format_time(now).substr(0, std::string_view("2000-01-01T00:00:00").size()) + "Z";
  for (const Json& condition : conditions == nullptr ? Json::Array() : conditions->as_array()) {
    if (condition.text("type") == "Ready" && condition.text("status") == ready)
      since = condition.text("lastTransitionTime");
  }
  const Json condition = Json::object({{"type", "Ready"},
                                       {"status", ready},
                                       {"reason", readiness.reason},
                                       {"message", utf8_prefix(readiness.message, kMessageBytes)},
                                       {"observedGeneration", generation},
                                       {"lastTransitionTime", since}});
  Json status = Json::object({{"observedGeneration", generation}, {"conditions", Json::Array{condition}}});
  if (revision) status.add("revision", *revision);
  if (old != nullptr && *old == status) return std::nullopt;
  return Json::object({{"metadata", Json::object({{"resourceVersion", metadata_.at("resourceVersion")}})},
                       {"status", status.set("revision", to_json(revision))}});
}

}  // namespace kslate
