#pragma once

#include "engine/read/reading.h"

namespace kslate {

/// What a filter or an order can name: a field, or else the record's id or one of its times.
struct Column {
  enum Kind { kField, kId, kCreatedAt, kUpdatedAt, kExpiresAt, kIdOrTitle };

  std::string name;
  Kind kind = kField;
  /// Null unless it is a field.
  const Field* field = nullptr;

  bool holds_value() const { return field == nullptr || field->holds_one_value(); }
};

/// The field `title`, if the class has one with a value that the caller may read; otherwise null.
const Field* title_field(const Reading& reading);

/// Throws unless the name is a column that the caller may read.
Column column_named(const Reading& reading, const std::string& name);

/// The key of what the record has in a column that `holds_value`.
std::string key_in(const Reading& reading, const RecordState& state, const Column& column);

struct Condition {
  Column column;
  /// See rules/comparison.h.
  Json::Object tests;
};

/// Parses one member of a `where`. Throws MALFORMED for a test that could never pass, or SCOPE_DENIED.
Condition condition_on(const Reading& reading, const std::string& name, const Json& wanted);

bool meets(const Reading& reading, const RecordState& state, const Condition& condition);

}  // namespace kslate
