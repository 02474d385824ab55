#pragma once

#include "model/row.h"

namespace kslate::keystone {

/// A record as a read showed it, or the place for one that does not exist yet.
class Record {
 public:
  Record() = default;
  /// `shown` is null if there is no such record.
  Record(std::string name, Json shown) : name_(std::move(name)), shown_(std::move(shown)) {}

  const std::string& name() const { return name_; }
  std::string id() const;
  bool exists() const { return !shown_.is_null(); }
  std::string_view digest() const { return shown_.text("digest"); }

  /// Null if the record does not exist.
  const Json& field(std::string_view field_name) const;
  int64_t version(std::string_view field_name) const;
  /// How often the field has been written.
  int64_t count(std::string_view field_name) const;
  bool has(std::string_view field_name) const { return version(field_name) > 0; }
  /// Null if the field is unwritten, or its value has been redacted.
  const Json& value(std::string_view field_name) const;
  /// Empty unless the value is text.
  std::string text(std::string_view field_name) const;
  /// Empty unless the value is an object with such a text.
  std::string text(std::string_view field_name, std::string_view member) const;

  /// Nothing if the field is unwritten, or its value has been redacted.
  template <class T>
  std::optional<T> decoded(std::string_view field_name) const {
    return from_json<std::optional<T>>(value(field_name));
  }
  /// When the field was last written; empty if it never was.
  std::string time_of(std::string_view field_name) const { return std::string(field(field_name).text("at")); }

  /// The row that holds the field's value.
  Citation cite(std::string_view field_name) const;
  /// What the field's value cites.
  std::vector<Citation> citations(std::string_view field_name) const;
  /// Whether the field's value cites that row.
  bool cites(std::string_view field_name, const Citation& row) const;

  /// Its append fields.
  std::vector<std::string> lists() const;
  /// Its name, and the value of each written field that holds one.
  Json values() const;

 private:
  std::string name_;
  Json shown_;
};

/// Whether a field or an entry, as a read shows it, cites that row.
bool cites(const Json& written, const Citation& row);

/// The name of a directive's or a pack's content.
std::string content_digest(const Record& record);

/// Null if the object has no such member.
const Json& member(const Json& object, std::string_view name);

}  // namespace kslate::keystone
