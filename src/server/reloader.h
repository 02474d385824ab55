#pragma once

#include <functional>
#include <string>
#include <vector>

#include "policy/node.h"

namespace kslate::server {

/// Keeps something loaded from files in step with them.
class Reloader {
 public:
  /// Loads the files, and returns how many items they hold. Throws, and changes nothing, if they are bad.
  using Load = std::function<size_t(const std::vector<SourceFile>&)>;
  using Read = std::function<std::vector<SourceFile>()>;
  enum class Result { kUnchanged, kLoaded, kRejected };

  /// Loads now, and throws if that fails. `what` begins the names of its log events.
  Reloader(std::string what, Read read, Load load);

  /// Reads a file, or a folder's YAML files.
  static Read yaml(std::string path);
  static Read files(std::vector<std::string> paths);

  /// Loads if forced, or if the files have changed and then stood still since the call before. A file caught half
  /// saved can be valid, and would drop classes or keys.
  Result poll(bool forced);

 private:
  struct Contents {
    std::vector<SourceFile> files;
    std::string error;
    bool operator==(const Contents&) const = default;
  };

  Contents read() const;
  void load(const Contents& contents);

  std::string what_;
  Read read_;
  Load load_;
  Contents last_read_;
  Contents last_tried_;
  std::string last_fault_;
};

}  // namespace kslate::server
