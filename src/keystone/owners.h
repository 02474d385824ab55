#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kslate::keystone {

struct OwnedClass {
  std::string_view name;
  /// What one of its records is called.
  std::string_view noun;
  /// The policy's `fields`, as indented YAML.
  std::string_view fields;
};

struct Owner {
  std::string_view name;
  std::string_view purpose;
  /// Its main class comes first.
  std::vector<OwnedClass> classes;
};

/// In name order, which is the order of their locks.
std::span<const Owner> owners();
/// Throws if there is none.
const Owner& owner_named(std::string_view name);
const Owner& owner_of_class(std::string_view class_name);
std::string_view noun_of(std::string_view class_name);
std::vector<std::string_view> owner_names();

/// Its classes, for its own store or for a gateway.
std::string policy_of(const Owner& owner);

/// Who an owner is in a store that its own process has opened.
std::string local_identity(std::string_view owner);

}  // namespace kslate::keystone
