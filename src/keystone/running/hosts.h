// The coding agents that Keystone knows by name.
#pragma once

#include "keystone/owners/spending.h"

namespace kslate::keystone {

/// The shell command for an agent. A host's name, with any flags, gets those that make it work unattended.
std::string shell_command_for(const std::string& agent);

bool reports_only_tokens(const std::string& agent);

/// What a host said that one of its models has taken.
struct ReportedUsage {
  std::string host;
  std::string model;
  Usage usage;
  bool has_cost = false;
};

/// Finds the hosts' reports among an agent's output.
class UsageReader {
 public:
  void take(std::string_view bytes);
  std::vector<ReportedUsage> finish();
  /// Why the host said that it failed; empty if it did not.
  const std::string& failure() const { return failure_; }

 private:
  void end_line();

  std::string line_;
  std::string failure_;
  std::vector<ReportedUsage> reports_;
};

}  // namespace kslate::keystone
