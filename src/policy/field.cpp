#include "policy/values.h"

namespace kslate::policy {
namespace {

void read_mode_and_type(const Node& node, Field& field) {
  const Node* mode = node.find("mode");
  const Node* type = node.find("type");
  if (mode != nullptr) field.mode = read_choice(*mode, kModes);
  if (type == nullptr) return;
  if (type->text() == "append" || type->text() == "task") {
    const Mode implied = read_choice(*type, kModes);
    if (mode != nullptr && implied != field.mode) {
      type->fail(fmt::format("type: {} contradicts mode: {}", type->text(), mode->text()));
    }
    field.mode = implied;
  } else {
    field.type = read_choice(*type, kValueTypes);
    if (field.mode == Mode::kTask) type->fail("a task holds no value, so it has no type");
  }
}

void refuse_keys(const Node& node, const Field& field, std::initializer_list<std::string_view> keys) {
  for (const auto key : keys) {
    if (const Node* entry = node.find(key)) {
      entry->fail(fmt::format("'{}' does not apply to the {} field '{}'", key, kModes(field.mode), field.name));
    }
  }
}

void read_value_rules(const Node& node, Field& field) {
  refuse_keys(
      node, field,
      {"lease", "max_lease", "max_attempts", "reopen_on", "needs", "priority", "not_before", "requires", "backoff"});
  if (!field.holds_one_value()) refuse_keys(node, field, {"index"});
  if (const Node* index = node.find("index")) field.index = index->flag();
  if (const Node* allowed = node.find("enum")) {
    for (const Node& item : allowed->items()) field.allowed.push_back(read_value(item, field.type));
    if (field.allowed.empty()) allowed->fail("an empty enum would allow no value");
  }
  if (const Node* schema = node.find("schema")) {
    if (names_schema_file(*schema))
      schema->fail("only a policy file can name a schema file; put the schema itself here");
    try {
      field.schema.emplace(schema->json());
    } catch (const JsonError& error) {
      schema->fail(fmt::format("invalid schema: {}", printable(error.what())));
    }
  }
}

Json::Array read_enum_values(const Node& list, const Field& field) {
  Json::Array values;
  for (const Node& item : list.items()) {
    if (std::ranges::count(field.allowed, values.emplace_back(read_value(item, field.type))) == 0) {
      item.fail(fmt::format("{} is not in the enum of '{}'", in_quotes(spelled(values.back())), field.name));
    }
  }
  return values;
}

void read_transitions(const Node& node, Field& field) {
  if (field.mode != Mode::kVersioned) return refuse_keys(node, field, {"initial", "transitions"});
  const Node* initial = node.find("initial");
  const Node* moves = node.find("transitions");
  for (const Node* rule : {initial, moves}) {
    if (rule != nullptr && field.allowed.empty()) rule->fail(fmt::format("'{}' needs an enum", rule->key));
  }
  if (initial != nullptr) field.initial = read_enum_values(*initial, field);
  if (initial != nullptr && field.initial.empty()) initial->fail("an empty initial would allow no first value");
  if (moves == nullptr) return;
  field.transitions = Json::object();
  for (const Node& from : moves->entries()) {
    if (std::ranges::none_of(field.allowed, [&](const Json& value) { return spelled(value) == from.key; })) {
      from.fail(fmt::format("{} is not in the enum of '{}'", in_quotes(from.key), field.name));
    }
    field.transitions->add(from.key, read_enum_values(from, field));
  }
}

}  // namespace

Field read_field(const Node& node) {
  node.allow_only(
      {"description", "mode",       "type",  "enum",     "schema",       "evidence",  "lease",   "minIdentityStrength",
       "premises",    "infer",      "fence", "index",    "max_attempts", "reopen_on", "initial", "transitions",
       "basis",       "depends_on", "needs", "priority", "not_before",   "requires",  "backoff", "max_lease"});
  Field field{.name = checked_name(node, node.key, "field"), .description = read_description(node)};
  read_mode_and_type(node, field);
  if (field.mode == Mode::kTask) {
    refuse_keys(node, field, {"enum", "schema", "index"});
    read_task_rules(node, field);
  } else {
    read_value_rules(node, field);
  }
  read_transitions(node, field);
  if (field.mode != Mode::kAuthority) refuse_keys(node, field, {"depends_on"});
  for (const Node& input : items_of(node, "depends_on")) field.depends_on.push_back(input.text());
  field.needs_basis = read_either(node, "basis", "optional", "required");
  field.needs_evidence = read_either(node, "evidence", "optional", "required");
  field.needs_premises = read_either(node, "premises", "optional", "required");
  if (const Node* infer = node.find("infer")) field.infer = infer->flag();
  if (const Node* fence = node.find("fence")) field.fence = fence->text();
  if (const Node* strength = node.find("minIdentityStrength")) field.min_strength = read_choice(*strength, kStrengths);
  return field;
}

void check_field_references(const RecordClass& definition, const Field& field, const Node& node) {
  for (const Node& name : items_of(node, "depends_on")) {
    if (definition.field(name.text()) == nullptr || name.text() == field.name) {
      name.fail(fmt::format("depends_on names {}, which is no other field of this class", in_quotes(name.text())));
    }
  }
  check_task_references(definition, node);
  if (const Node* fence = node.find("fence")) {
    const Field* task = definition.field(field.fence);
    if (task == nullptr || task->mode != Mode::kTask || task->name == field.name) {
      fence->fail(fmt::format("fence {} must name another field of this class that is a task", in_quotes(field.fence)));
    }
  }
}

}  // namespace kslate::policy
