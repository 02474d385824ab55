#pragma once

#include <memory>
#include <optional>
#include <string>

#include "json/json.h"

namespace kslate {

/// The most that the patterns of one schema, or of one class, may compile to, in RE2's instructions.
inline constexpr size_t kMostPatternSize = 1'000'000;

/// A compiled JSON Schema (2020-12 or draft 7). Safe to share between threads.
class Schema {
 public:
  /// Throws JsonError if the schema is invalid, refers to another document, or has a standard keyword that is not
  /// supported.
  explicit Schema(Json document);

  const Json& document() const { return document_; }
  /// The size of its compiled patterns, which is what loading it costs.
  size_t pattern_size() const;
  /// A keyword in it that no standard has, and which checks nothing; empty if there is none.
  const std::string& unknown_keyword() const;
  /// Where and how the value breaks the schema, if it does. The work is bounded by the value's size, and a value that
  /// would take more counts as breaking it.
  std::optional<std::string> violation(const Json& value) const;

 private:
  struct Compiled;
  Json document_;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace kslate
