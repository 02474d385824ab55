#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "api/request.h"
#include "api/writes.h"
#include "base/crypto.h"
#include "policy/policy.h"

namespace kslate {

inline void PrintTo(const Json& value, std::ostream* out) { *out << compact(value); }

/// A policy of one class, `things`, whose `spec` is given in YAML's flow style.
inline std::vector<PolicyClass> policy_of(const std::string& spec) {
  return load_policy(
      {{"test.yaml", "apiVersion: kslate.dev/v1alpha1\nkind: SharedContext\nmetadata: {name: things}\nspec: " + spec}});
}

/// Nothing is an empty object.
inline Json members_of(const std::string& text) { return text.empty() ? Json::object() : parse_json(text); }

class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directories(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  const std::filesystem::path path = std::filesystem::temp_directory_path() / ("kslate-test-" + random_hex(8));
};

}  // namespace kslate
