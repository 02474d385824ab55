// The keys of a task field.

#include "model/limits.h"
#include "policy/values.h"

namespace kslate::policy {
namespace {

constexpr std::chrono::seconds kLongestLease{limits::kLeaseSeconds};

std::string text_of(const Node& parent, std::string_view key) {
  const Node* node = parent.find(key);
  return node == nullptr ? "" : node->text();
}

Backoff read_backoff(const Node& node) {
  node.allow_only({"first", "most"});
  const Backoff backoff{read_duration(node.at("first")), read_duration(node.at("most"))};
  if (backoff.most < backoff.first) node.fail("a backoff's most must not be shorter than its first");
  return backoff;
}

void read_leases(const Node& node, Field& field) {
  if (const Node* longest = node.find("max_lease")) {
    field.max_lease = read_duration(*longest, kLongestLease);
    field.lease = std::min(field.lease, *field.max_lease);
  }
  if (const Node* lease = node.find("lease"))
    field.lease = read_duration(*lease, field.max_lease.value_or(kLongestLease));
}

void check_order_field(const RecordClass& definition, const Node& task, std::string_view key,
                       std::initializer_list<ValueType> types) {
  const Node* name = task.find(key);
  if (name == nullptr) return;
  const Field* field = definition.field(name->text());
  if (field != nullptr && field->holds_one_value() &&
      (field->type == ValueType::kJson || std::ranges::count(types, field->type) > 0)) {
    return;
  }
  name->fail(fmt::format("{} names {}, which is no versioned or soft field of this class with the type {}", key,
                         in_quotes(name->text()), kValueTypes(*types.begin())));
}

}  // namespace

void read_task_rules(const Node& node, Field& field) {
  if (const Node* attempts = node.find("max_attempts")) {
    field.max_attempts = parse_integer(attempts->text());
    if (field.max_attempts.value_or(0) < 1) attempts->fail("max_attempts must be a whole number of 1 or more");
  }
  for (const Node& input : items_of(node, "reopen_on")) field.reopen_on.push_back(input.text());
  read_leases(node, field);
  field.order = {text_of(node, "needs"), text_of(node, "priority"), text_of(node, "not_before")};
  for (const Node& input : items_of(node, "requires")) field.order.required.push_back(input.text());
  if (const Node* backoff = node.find("backoff")) field.backoff = read_backoff(*backoff);
}

void check_task_references(const RecordClass& definition, const Node& node) {
  for (const std::string_view key : {"reopen_on", "requires"}) {
    for (const Node& name : items_of(node, key)) {
      const Field* input = definition.field(name.text());
      if (input != nullptr && input->mode != Mode::kTask) continue;
      name.fail(
          fmt::format("{} names {}, which is no field of this class that holds values", key, in_quotes(name.text())));
    }
  }
  check_order_field(definition, node, "needs", {ValueType::kArray});
  check_order_field(definition, node, "priority", {ValueType::kNumber, ValueType::kInteger});
  check_order_field(definition, node, "not_before", {ValueType::kString});
}

void check_reads_order(const RecordClass& definition, const Role& role, const Node& node) {
  const auto has = [](const FieldList& list, const std::string& name) {
    return std::ranges::count(list, name) + std::ranges::count(list, "*") > 0;
  };
  for (const Field& task : definition.fields) {
    if (!has(role.read, task.name) && !has(role.claim, task.name)) continue;
    for (const std::string& shown : {task.order.needs, task.order.not_before}) {
      if (shown.empty() || has(role.read, shown)) continue;
      node.fail(fmt::format("role '{}' must be able to read '{}', since the task '{}' shows what that holds", role.name,
                            shown, task.name));
    }
  }
}

}  // namespace kslate::policy
