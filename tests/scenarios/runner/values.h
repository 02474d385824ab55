#pragma once

#include <map>
#include <optional>
#include <string>

#include "json/json.h"

namespace YAML {
class Node;
}

namespace kslate::scenarios {

/// The named values of a running scenario, and the notation that refers to them. See ../README.md.
/// Every method throws on text that breaks the notation.
class Values {
 public:
  void name(const std::string& name, Json value) { named_[name] = std::move(value); }

  Json evaluate(const std::string& text) const;
  /// Replaces each `${path}`, or the whole word if it is a `$path`.
  std::string expand(std::string word) const;
  /// Says where the value first differs from the pattern. Returns nothing if it matches.
  std::optional<std::string> mismatch(const std::string& pattern, const Json& value) const;

 private:
  Json look_up(std::string_view path) const;
  std::string interpolate(std::string text) const;
  Json evaluate(const YAML::Node& node) const;
  Json evaluate_untagged(const YAML::Node& node) const;
  /// `value` is null for a missing member.
  std::optional<std::string> mismatch(const YAML::Node& pattern, const Json* value) const;
  std::optional<std::string> mismatch_untagged(const YAML::Node& pattern, const Json* value) const;
  /// Returns nothing if the pattern's tag is not a pattern's.
  std::optional<bool> satisfies_tag(const YAML::Node& pattern, const Json* value) const;

  std::map<std::string, Json, std::less<>> named_;
};

}  // namespace kslate::scenarios
