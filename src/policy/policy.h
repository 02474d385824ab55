#pragma once

#include <string>
#include <vector>

#include "model/record_class.h"
#include "policy/node.h"

namespace kslate {

inline constexpr std::string_view kPolicyApiVersion = "kslate.dev/v1alpha1";

struct PolicyClass {
  RecordClass definition;
  std::string location;
  /// Where each field is declared, for faults that only a store can find.
  std::map<std::string, std::string> field_locations;
};

/// Reads a policy's file or folder, with the schema files that it names.
std::vector<SourceFile> read_policy(const std::filesystem::path& path);

/// Every class of a policy. Throws ConfigError at the first fault, or if there is no class.
std::vector<PolicyClass> load_policy(const std::vector<SourceFile>& files);

/// Loads a class from its document's `metadata.name` and `spec`.
PolicyClass load_class(const Node& name, const Node& spec);

/// Reads the `spec` of a class document.
RecordClass load_spec(const std::string& name, const Node& spec);

/// The class's `spec` with every shorthand spelled out. `load_spec` reads it back to an equal class.
Json spec_of(const RecordClass& definition);

}  // namespace kslate
