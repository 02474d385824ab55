#pragma once

#include "json/codec.h"
#include "keystone/workspace.h"

namespace kslate::keystone {

/// What `keystone init` was told. It is kept beside the stores, so no branch can change it.
struct Settings {
  /// The checks as records have them.
  std::vector<std::string> required_checks() const;

  /// A host's name, or a shell command.
  std::string agent;
  /// Every change must pass these.
  std::vector<std::string> checks;
  /// By check, its masked form. It is fixed at `init`, so that a check is the same in every environment.
  std::map<std::string, std::string> masked;
  std::string remote;
  /// Both are empty until the remote has been asked. An audit covers the target's commits after `since`.
  std::string target;
  std::string since;
  /// How often `keystone work` sends failed checks back to the agent.
  int64_t retries = 2;
  /// For one run of an agent, and for one check.
  int64_t timeout_seconds = 7200;

  static void members(auto& self, auto&& visit) {
    visit("agent", self.agent);
    visit("checks", self.checks);
    visit("masked", self.masked);
    visit("remote", self.remote);
    visit("target", self.target);
    visit("since", self.since);
    visit("retries", self.retries);
    visit("timeout_seconds", self.timeout_seconds);
  }
};

/// Marks a workspace whose first `init` has finished.
inline constexpr const char* kInitializedFile = "initialized";

Settings settings_of(const Workspace& workspace);
void save(const Workspace& workspace, const Settings& settings);

/// `origin`, or else the only remote.
std::string usual_remote(const Git& git);
/// The remote's default branch; empty if it has none.
std::string default_branch_of(const Git& git, const std::string& remote);
/// The settings with their remote, and with their target and its start if the remote can tell them.
Settings completed(const Workspace& workspace, Settings settings);

}  // namespace kslate::keystone
