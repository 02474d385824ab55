#pragma once

#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "json/json.h"

namespace kslate {

/// A fault in a policy or keys file, as `FILE:LINE: cause`.
class ConfigError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A piece of a configuration document that knows where it came from. Accessors throw ConfigError.
struct Node {
  enum class Kind { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  /// A scalar as it was typed. A null keeps no text.
  std::string scalar;
  /// An unquoted scalar, which may stand for a number or a boolean.
  bool plain = false;
  /// Another parser has already given the scalar a type, so `scalar` may not be what its author wrote.
  bool retyped = false;
  /// The key under which it stands in its parent, if that is a map.
  std::string key;
  std::vector<Node> children;
  std::string location;

  [[noreturn]] void fail(std::string_view cause) const;

  const std::string& text() const;
  bool flag() const;
  /// A list's items; none for a null.
  const std::vector<Node>& items() const;
  /// A map's members; none for a null.
  const std::vector<Node>& entries() const;
  /// A map's member, or null if it is absent or empty.
  const Node* find(std::string_view name) const;
  const Node& at(std::string_view name) const;
  void allow_only(const std::vector<std::string_view>& names) const;
  /// The node as JSON, with plain scalars typed as in YAML 1.2.
  Json json() const;
};

struct SourceFile {
  std::string name;
  std::string text;

  /// The text of each schema file that a policy file names, by that name.
  std::map<std::string, std::string> schemas;
  bool operator==(const SourceFile&) const = default;
};

SourceFile read_source(const std::filesystem::path& path);
/// The file, or the folder's `.yaml` and `.yml` files in name order.
std::vector<SourceFile> read_sources(const std::filesystem::path& path);

/// The file's documents, less the empty ones.
std::vector<Node> parse_yaml(const SourceFile& file);

inline bool names_schema_file(const Node& schema) { return schema.scalar.ends_with(".json"); }

Node node_from_json(const Json& value, const std::string& location);

}  // namespace kslate
