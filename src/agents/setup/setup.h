#pragma once

#include "agents/hooks/hosts.h"
#include "agents/project/project.h"

namespace kslate::agents {

struct SetUp {
  /// If empty, those that are in use or, if none is, all that are tested.
  std::vector<std::string> hosts;
  /// With neither of these, the project keeps the gateway that it has.
  std::optional<SharedGateway> gateway;
  bool uses_own_gateway = false;
};

/// Both return the files that they changed, and change nothing if one of the files cannot be used.
std::vector<std::string> set_up(const Project& project, const SetUp& wanted);
/// With no hosts, it unwires them all.
std::vector<std::string> unwire(const Project& project, const std::vector<std::string>& hosts);

/// Whether the host is on the PATH, or has files in the work tree.
bool is_in_use(const Host& host, const WorkTree& tree);
bool is_on_path(std::string_view program);
/// Empty if the file is absent.
std::string settings_in(const std::filesystem::path& file);

}  // namespace kslate::agents
