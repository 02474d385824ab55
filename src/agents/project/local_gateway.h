#pragma once

#include "base/file.h"

namespace kslate::agents {

/// What a folder that `kslate init` wrote holds.
inline constexpr const char* kDefaultStore = "./kslate-data";
inline constexpr const char* kPolicyFile = "policy.yaml";
inline constexpr const char* kKeysFile = "keys.yaml";

std::string new_token();

/// Has git ignore the folder's keys and store, unless the folder has a `.gitignore`.
void keep_out_of_git(const std::filesystem::path& folder);

/// The first token that the folder's keys file holds in the clear. Throws if there is none.
std::string first_token_in(const std::filesystem::path& folder);

/// One use of the local gateway for such a folder. The gateway runs while anybody uses it.
class LocalGateway {
 public:
  /// Throws if the folder has no policy or no keys.
  explicit LocalGateway(const std::filesystem::path& folder);

  /// The URL of the gateway, which is started unless it is running. Any thread may call it.
  std::string url() const;

 private:
  std::string announced_url() const;
  std::string start() const;

  std::filesystem::path folder_;
  std::filesystem::path store_;
  File presence_;
};

/// The last line of a daemon's log, which says why it did not start.
std::string last_line_of(const std::filesystem::path& log);

}  // namespace kslate::agents
