#pragma once

#include <optional>

#include "policy/policy.h"

namespace kslate {

/// How the loading of a resource went.
struct Readiness {
  static constexpr std::string_view kLoaded = "Loaded";
  static constexpr std::string_view kInvalid = "Invalid";
  static constexpr std::string_view kConflict = "Conflict";

  std::string_view reason;
  std::string message;
};

/// A view of a SharedContext as the API server sent it.
class Resource {
 public:
  static constexpr std::string_view kAdoptAnnotation = "kslate.dev/adopt";

  explicit Resource(const Json& object) : object_(object), metadata_(object.at("metadata")) {}

  const std::string& name() const { return metadata_.at("name").as_string(); }
  const std::string& uid() const { return metadata_.at("uid").as_string(); }
  bool adopts() const { return annotation(kAdoptAnnotation) == "true"; }
  /// The parts of the resource that determine its class.
  Json wish() const;
  /// The class that the resource declares. Throws ConfigError.
  PolicyClass policy_class() const;
  /// The merge patch that gives the resource this status; nothing if it already has it.
  std::optional<Json> status_patch(const Readiness& readiness, std::optional<int64_t> revision, Timestamp now) const;

 private:
  std::string_view annotation(std::string_view key) const;

  const Json& object_;
  const Json& metadata_;
};

}  // namespace kslate
