#include "policy/policy.h"

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "base/file.h"
#include "model/limits.h"
#include "policy/values.h"

namespace kslate {
namespace {

using namespace policy;

constexpr std::string_view kKind = "SharedContext";

// These keep loading quick. They do not apply to the classes that a store already has.
constexpr size_t kFileBytes = 1 << 20;
constexpr size_t kFields = 1000;
constexpr size_t kRoles = 1000;
constexpr size_t kEnumWithTransitions = 1000;

void check_sizes(const Node& spec) {
  const Node& fields = spec.at("fields");
  if (fields.entries().size() > kFields) fields.fail(fmt::format("a class may have {} fields at most", kFields));
  const Node* roles = spec.find("roles");
  if (roles != nullptr && roles->entries().size() > kRoles)
    roles->fail(fmt::format("a class may have {} roles at most", kRoles));
  for (const Node& field : fields.entries()) {
    const bool has_transitions = field.find("transitions") != nullptr || field.find("initial") != nullptr;
    if (has_transitions && items_of(field, "enum").size() > kEnumWithTransitions)
      field.fail(fmt::format("an enum with transitions may have {} values at most", kEnumWithTransitions));
  }
}

/// A gate that no write can meet would let a record close without the checkpoints that the class requires.
void check_gate(const RecordClass& definition, const Node& spec) {
  const auto& rules = definition.checkpoint;
  if (!rules || rules->required.empty()) return;
  const Field* field = definition.field(rules->gate_field);
  if (field != nullptr && field->mode != Mode::kTask && has_type(rules->gate_value, field->type) &&
      (field->allowed.empty() || std::ranges::count(field->allowed, rules->gate_value) > 0)) {
    return;
  }
  spec.at("checkpoint")
      .fail(fmt::format("the required checkpoints would gate nothing, since no field {} can become {}; set gate",
                        in_quotes(rules->gate_field), in_quotes(spelled(rules->gate_value))));
}

/// A stored class may have such a keyword, and must still open.
void check_keywords(const RecordClass& definition, const Node& spec) {
  for (const Field& field : definition.fields) {
    if (!field.schema || field.schema->unknown_keyword().empty()) continue;
    spec.at("fields")
        .at(field.name)
        .at("schema")
        .fail(fmt::format("invalid schema: the keyword {} is not supported; a note of your own may begin with x-",
                          in_quotes(field.schema->unknown_keyword())));
  }
}

void count_patterns(const Field& field, const Node& place, size_t& total) {
  total += field.schema ? field.schema->pattern_size() : 0;
  if (total > kMostPatternSize) place.fail("the patterns up to here are too large; use smaller counts of repetition");
}

const std::string& read_identity_pattern(const Node& node) {
  if (node.kind == Node::Kind::kMap) node.fail("write an identity with no space after its colon, as in apikey:NAME");
  const std::string& pattern = node.text();
  const size_t colon = pattern.find(':');
  if (colon == std::string::npos || colon == 0 || colon + 1 == pattern.size() || pattern.find('*') < colon) {
    node.fail(fmt::format("the identity {} must read PROVIDER:NAME, as in apikey:ops", in_quotes(pattern)));
  }
  const std::vector<std::string> segments = absl::StrSplit(pattern.substr(colon + 1), '/');
  for (const auto& segment : segments) {
    if (segment != "*" && segment.find('*') != std::string::npos) {
      node.fail(fmt::format("in {}, '*' must be a whole segment between slashes", in_quotes(pattern)));
    }
  }
  return pattern;
}

FieldList read_field_list(const RecordClass& definition, const Node& role, std::string_view key) {
  FieldList names;
  for (const Node& item : items_of(role, key)) {
    const std::string& name = names.emplace_back(item.text());
    if (name == "*") continue;
    const Field* field = definition.field(name);
    if (field == nullptr) {
      item.fail(
          fmt::format("role '{}' names {} in '{}', but the class has no such field", role.key, in_quotes(name), key));
    }
    if (key == "spend" && field->mode != Mode::kAuthority)
      item.fail(fmt::format("'{}' is not an authority, so it cannot be spent", name));
    if (key == "request" && field->mode == Mode::kTask)
      item.fail(fmt::format("'{}' is a task, so it has no value to request", name));
    if (key == "control" && field->mode != Mode::kTask)
      item.fail(fmt::format("'{}' is not a task, so it cannot be cancelled or retried", name));
    if (key == "claim" && field->mode != Mode::kTask)
      item.fail(fmt::format("'{}' is not a task, so it cannot be claimed", name));
  }
  return names;
}

Role read_role(const RecordClass& definition, const Node& node) {
  node.allow_only({"description", "identities", "read", "write", "claim", "request", "spend", "control", "redact",
                   "delete", "stop"});
  Role role{.name = checked_name(node, node.key, "role"), .description = read_description(node)};
  for (const Node& item : items_of(node, "identities")) role.identities.push_back(read_identity_pattern(item));
  role.read = read_field_list(definition, node, "read");
  role.write = read_field_list(definition, node, "write");
  role.claim = read_field_list(definition, node, "claim");
  role.request = read_field_list(definition, node, "request");
  role.spend = read_field_list(definition, node, "spend");
  role.control = read_field_list(definition, node, "control");
  check_reads_order(definition, role, node);
  for (const auto& [key, fields] : {std::pair{"write", &role.write}, {"claim", &role.claim}}) {
    if (definition.owner_role.empty() || role.name == definition.owner_role || fields->empty()) continue;
    node.at(key).fail(fmt::format("only the owner, '{}', may {} in this class; give '{}' request instead",
                                  definition.owner_role, key, role.name));
  }
  if (const Node* redact = node.find("redact")) role.redact = redact->flag();
  if (const Node* deletes = node.find("delete")) role.deletes = deletes->flag();
  if (const Node* stops = node.find("stop")) role.stops = stops->flag();
  return role;
}

Ttl read_ttl(const Node& node) {
  node.allow_only({"after", "from", "onExpire"});
  return {.after = read_duration(node.at("after")),
          .from_last_write = read_either(node, "from", "creation", "last_write"),
          .archive = read_either(node, "onExpire", "delete", "archive")};
}

CheckpointPolicy read_checkpoint(const RecordClass& definition, const Node& node) {
  node.allow_only({"required", "sections", "gate"});
  CheckpointPolicy rules;
  for (const Node& item : items_of(node, "required")) {
    if (definition.role(item.text()) == nullptr)
      item.fail(fmt::format("the class has no role {}", in_quotes(item.text())));
    rules.required.push_back(item.text());
  }
  for (const Node& item : items_of(node, "sections")) rules.sections.push_back(item.text());
  if (const Node* gate = node.find("gate")) {
    gate->allow_only({"field", "value"});
    if (const Node* field = gate->find("field")) rules.gate_field = field->text();
    const Field* gated = definition.field(rules.gate_field);
    const Node* value = gate->find("value");
    // Spelling the default out must not fail on a field of another type, where the gate never fires.
    if (value != nullptr && value->scalar != "resolved") {
      rules.gate_value = read_value(*value, gated != nullptr ? gated->type : ValueType::kJson);
    }
  }
  return rules;
}

void read_id_pattern(const Node& node, RecordClass& definition) {
  const auto pattern = std::make_shared<const RE2>(node.text(), RE2::Quiet);
  if (!pattern->ok()) node.fail("idPattern is not valid RE2: " + printable(pattern->error()));
  definition.id_pattern = node.text();
  definition.matches_id = [pattern](std::string_view id) { return RE2::FullMatch({id.data(), id.size()}, *pattern); };
}

PolicyClass read_document(const Node& document) {
  document.allow_only({"apiVersion", "kind", "metadata", "spec", "status"});
  for (const auto& [key, expected] : {std::pair{"apiVersion", kPolicyApiVersion}, {"kind", kKind}}) {
    if (document.at(key).text() != expected) document.at(key).fail(fmt::format("{} must be {}", key, expected));
  }
  return load_class(document.at("metadata").at("name"), document.at("spec"));
}

/// The `schema` of each of the document's fields that names a file.
std::vector<Node*> schema_files_in(Node& document) {
  std::vector<Node*> found{&document};
  for (const std::string_view key : {"spec", "fields", "", "schema"}) {
    for (Node* parent : std::exchange(found, {})) {
      for (Node& child : parent->children) {
        if (key.empty() || child.key == key) found.push_back(&child);
      }
    }
  }
  std::erase_if(found, [](const Node* schema) { return !names_schema_file(*schema); });
  return found;
}

void insert_schemas(Node& document, const SourceFile& file) {
  for (Node* schema : schema_files_in(document)) {
    const auto text = file.schemas.find(schema->scalar);
    if (text == file.schemas.end()) continue;
    try {
      Node inserted = node_from_json(parse_json(without_bom(text->second), limits::kNesting), schema->location);
      if (inserted.kind != Node::Kind::kMap) throw JsonError("it must be an object");
      inserted.key = schema->key;
      *schema = std::move(inserted);
    } catch (const JsonError& error) {
      schema->fail(fmt::format("{} is not valid JSON: {}", in_quotes(text->first), printable(error.what())));
    }
  }
}

/// `kubectl get -o yaml` wraps several resources in one List.
std::vector<Node> class_documents(const SourceFile& file) {
  if (file.text.size() > kFileBytes) {
    throw ConfigError(
        fmt::format("{}:1: a policy file may have {} bytes at most; put its classes in a folder of several", file.name,
                    kFileBytes));
  }
  std::vector<Node> documents;
  for (Node& document : parse_yaml(file)) {
    const Node* kind = document.find("kind");
    if (kind != nullptr && kind->text() == "List") {
      for (const Node& item : items_of(document, "items")) documents.push_back(item);
    } else {
      documents.push_back(std::move(document));
    }
  }
  return documents;
}

}  // namespace

RecordClass load_spec(const std::string& name, const Node& spec) {
  spec.allow_only({"description", "owner", "idPattern", "minIdentityStrength", "fields", "roles", "inferenceWindow",
                   "ttl", "checkpoint"});
  RecordClass definition{.name = name, .description = read_description(spec)};
  if (const Node* pattern = spec.find("idPattern")) read_id_pattern(*pattern, definition);
  if (const Node* strength = spec.find("minIdentityStrength"))
    definition.min_strength = read_choice(*strength, kStrengths);
  const auto& fields = spec.at("fields").entries();
  size_t pattern_size = 0;
  for (const Node& node : fields) count_patterns(definition.fields.emplace_back(read_field(node)), node, pattern_size);
  for (size_t i = 0; i < fields.size(); ++i) check_field_references(definition, definition.fields[i], fields[i]);
  if (const Node* owner = spec.find("owner")) {
    definition.owner_role = owner->text();
    if (spec.find("roles") == nullptr || spec.at("roles").find(definition.owner_role) == nullptr) {
      owner->fail(fmt::format("the owner {} is no role of this class", in_quotes(definition.owner_role)));
    }
  }
  if (const Node* roles = spec.find("roles")) {
    for (const Node& node : roles->entries()) definition.roles.push_back(read_role(definition, node));
  }
  if (const Node* window = spec.find("inferenceWindow")) {
    definition.inference_window = read_duration(*window, limits::kReadsKept);
  }
  if (const Node* ttl = spec.find("ttl")) definition.ttl = read_ttl(*ttl);
  if (const Node* checkpoint = spec.find("checkpoint"))
    definition.checkpoint = read_checkpoint(definition, *checkpoint);
  return definition;
}

PolicyClass load_class(const Node& name, const Node& spec) {
  check_sizes(spec);
  PolicyClass loaded{load_spec(checked_name(name, name.text(), "class"), spec), name.location};
  check_gate(loaded.definition, spec);
  check_keywords(loaded.definition, spec);
  for (const Node& field : spec.at("fields").entries()) loaded.field_locations[field.key] = field.location;
  return loaded;
}

std::vector<SourceFile> read_policy(const std::filesystem::path& path) {
  std::vector<SourceFile> files = read_sources(path);
  for (SourceFile& file : files) {
    // A gateway reads its policy again and again, and parsing a large one is slow.
    if (file.text.find(".json") == std::string::npos) continue;
    for (Node& document : class_documents(file)) {
      for (const Node* schema : schema_files_in(document)) {
        try {
          file.schemas[schema->scalar] =
              read_file(std::filesystem::path(file.name).parent_path() / schema->scalar, kFileBytes);
        } catch (const std::runtime_error& error) {
          schema->fail(printable(error.what()));
        }
      }
    }
  }
  return files;
}

std::vector<PolicyClass> load_policy(const std::vector<SourceFile>& files) {
  std::vector<PolicyClass> classes;
  std::map<std::string, std::string> declared_at;
  for (const SourceFile& file : files) {
    size_t pattern_size = 0;
    for (Node& document : class_documents(file)) {
      insert_schemas(document, file);
      const std::string& name = classes.emplace_back(read_document(document)).definition.name;
      for (const Field& field : classes.back().definition.fields) count_patterns(field, document, pattern_size);
      const auto [first, is_new] = declared_at.emplace(name, document.location);
      if (!is_new) document.fail(fmt::format("the class '{}' is already declared at {}", name, first->second));
    }
  }
  // A file caught half-saved must not turn every class into a tombstone.
  if (classes.empty()) {
    throw ConfigError(files.empty() ? "the policy folder has no .yaml or .yml file"
                                    : files.front().name + ":1: the policy declares no class");
  }
  return classes;
}

}  // namespace kslate
