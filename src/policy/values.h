#pragma once

#include <fmt/format.h>

#include "base/text.h"
#include "model/record_class.h"
#include "policy/node.h"

// Readers for the scalars that several parts of a class share.
namespace kslate::policy {

/// The items of an optional list.
const std::vector<Node>& items_of(const Node& parent, std::string_view key);

template <class Enum, size_t Count>
Enum read_choice(const Node& node, const Spellings<Enum, Count>& spellings) {
  const auto value = spellings.parse(node.text());
  if (!value) {
    node.fail(fmt::format("{} is not a valid {}; use one of: {}", in_quotes(node.text()), node.key,
                          fmt::join(spellings.names, ", ")));
  }
  return *value;
}

/// Reads a key that takes one of two words: false for `no` or an absent key, and true for `yes`.
bool read_either(const Node& parent, std::string_view key, std::string_view no, std::string_view yes);
std::string read_description(const Node& parent);
Duration read_duration(const Node& node, Duration longest = Duration::max());
std::string checked_name(const Node& place, const std::string& name, std::string_view what);
/// A value for a field of this type: on a string field it is the text as typed.
Json read_value(const Node& node, ValueType type);

Field read_field(const Node& node);
void read_task_rules(const Node& node, Field& field);
void check_task_references(const RecordClass& definition, const Node& node);
/// A task's state and refusals show its needs and its start time, so whoever meets those must be allowed to read them.
void check_reads_order(const RecordClass& definition, const Role& role, const Node& node);
/// Checks what a field says about the class's other fields, once all are read.
void check_field_references(const RecordClass& definition, const Field& field, const Node& node);

}  // namespace kslate::policy
