#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "json/schema.h"
#include "model/names.h"
#include "model/principal.h"
#include "model/stop.h"

namespace kslate {

enum class Mode { kVersioned, kSoft, kAppend, kTask, kAuthority };
inline constexpr Spellings<Mode, 5> kModes{{"versioned", "soft", "append", "task", "authority"}};

enum class ValueType { kJson, kString, kNumber, kInteger, kBoolean, kObject, kArray };
inline constexpr Spellings<ValueType, 7> kValueTypes{
    {"json", "string", "number", "integer", "boolean", "object", "array"}};

bool has_type(const Json& value, ValueType type);

/// An enum's value as a policy writes it: text with no quotes, and anything else as JSON.
std::string spelled(const Json& value);
/// The values, spelled and separated by commas.
std::string spelled(const Json::Array& values);

/// The pause after a task's failed attempt. It starts at `first`, and doubles with each failure up to `most`.
struct Backoff {
  Duration first{};
  Duration most{};
  bool operator==(const Backoff&) const = default;
};

/// The other fields of its record that decide when a task is offered. An empty name stands for none.
struct OrderFields {
  std::string needs;
  std::string priority;
  std::string not_before;
  std::vector<std::string> required;

  bool empty() const { return needs.empty() && priority.empty() && not_before.empty() && required.empty(); }
  bool includes(const std::string& field) const {
    return field == needs || field == priority || field == not_before || std::ranges::count(required, field) > 0;
  }
  bool operator==(const OrderFields&) const = default;
};

struct Field {
  std::string name;
  std::string description;
  Mode mode = Mode::kVersioned;
  ValueType type = ValueType::kJson;
  /// The enum; empty if any value will do.
  Json::Array allowed;
  std::optional<Schema> schema;
  bool needs_evidence = false;
  bool needs_premises = false;
  bool needs_basis = false;
  bool infer = true;
  /// The task field on which a write to this field needs a fence; empty if there is none.
  std::string fence;
  Duration lease = std::chrono::seconds(300);
  std::optional<Strength> min_strength;

  /// The values that the field may start with; empty for any.
  Json::Array initial;
  /// Maps each value, spelled, to the values that may follow it. If absent, any change is allowed.
  std::optional<Json> transitions;
  /// The fields on which a grant needs a premise.
  std::vector<std::string> depends_on;

  std::optional<int64_t> max_attempts;
  std::vector<std::string> reopen_on;
  OrderFields order;
  std::optional<Backoff> backoff;
  std::optional<Duration> max_lease;
  bool index = false;
  /// The class revision since which the field has been indexed the way it is now.
  int64_t indexed_since = 1;

  bool is_indexed() const { return mode == Mode::kTask || (holds_one_value() && (index || !allowed.empty())); }
  bool holds_one_value() const { return mode == Mode::kVersioned || mode == Mode::kSoft; }
};

/// Field names, among which `*` stands for every field.
using FieldList = std::vector<std::string>;

struct Role {
  std::string name;
  std::string description;
  std::vector<std::string> identities;
  FieldList read;
  FieldList write;
  FieldList claim;
  FieldList request;
  FieldList spend;
  /// The tasks that the role may cancel, retry and force-release.
  FieldList control;
  bool redact = false;
  bool deletes = false;
  bool stops = false;
};

struct Ttl {
  Duration after{};
  bool from_last_write = false;
  bool archive = false;
};

struct CheckpointPolicy {
  std::vector<std::string> required;
  std::vector<std::string> sections;
  std::string gate_field = "status";
  Json gate_value = "resolved";
};

/// One revision of a class. Never changed once shared.
struct RecordClass {
  std::string name;
  int64_t revision = 0;
  bool tombstone = false;

  std::string description;
  /// The only role that may write; empty if there is no such rule.
  std::string owner_role;
  std::string id_pattern;
  /// The compiled `id_pattern`; empty if there is none.
  std::function<bool(std::string_view)> matches_id;
  Strength min_strength = Strength::kSharedSecret;
  std::vector<Field> fields;
  /// Fields of earlier revisions that this one lacks. Their rows remain.
  std::vector<std::string> former_fields;
  std::vector<Role> roles;
  Duration inference_window = std::chrono::minutes(15);
  std::optional<Ttl> ttl;
  std::optional<CheckpointPolicy> checkpoint;

  /// Null if the class has no such field.
  const Field* field(std::string_view field_name) const;
  const Role* role(std::string_view role_name) const;
  /// Whether some task takes its needs from that field.
  bool holds_needs(std::string_view field_name) const;
};

using ClassPtr = std::shared_ptr<const RecordClass>;

/// The newest revision of every class, tombstones included, and the stops in force.
struct Catalog {
  /// Grows with each change to any class or stop.
  int64_t version = 0;
  std::map<std::string, ClassPtr, std::less<>> classes;
  std::vector<Stop> stops;

  /// Null if there is no such class.
  ClassPtr find(std::string_view name) const;
  /// Throws NOT_FOUND.
  ClassPtr require(std::string_view name) const;
  /// The class of a premise's record, or `own` if `record` is empty. The class must exist.
  const RecordClass& of_premise(std::string_view record, const RecordClass& own) const {
    return record.empty() ? own : *find(class_of(record));
  }
};

using CatalogPtr = std::shared_ptr<const Catalog>;

}  // namespace kslate
