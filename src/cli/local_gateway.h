#pragma once

#include "base/file.h"
#include "client/client.h"

namespace kslate::cli {

/// An agent's use of the local gateway for a folder that `kslate init` wrote. The gateway runs while any agent uses it.
class LocalGateway {
 public:
  /// Throws if the folder has no policy or no token.
  explicit LocalGateway(const std::filesystem::path& folder);

  /// A client of the gateway, which is started unless it is running. Any thread may call it.
  std::unique_ptr<Client> connect() const;

 private:
  std::string announced_url() const;
  std::string start() const;

  std::filesystem::path folder_;
  std::string token_;
  std::filesystem::path store_;
  File presence_;
};

}  // namespace kslate::cli
