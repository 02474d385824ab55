#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.h"

namespace kslate::keystone {

/// The values that must stay out of the records: those of variables and flags whose names say that they are secret,
/// and the passwords in URLs.
class Secrets {
 public:
  /// `command` may give more of them, as `--api-key VALUE` or `NAME=VALUE`.
  explicit Secrets(const std::vector<std::string>& command = {},
                   const std::map<std::string, std::string>& variables = own_environment());

  /// Without the short ones, which may be in a person's text or an agent's work by chance.
  Secrets long_ones() const;

  /// A variable's value becomes `${NAME}`.
  std::string masked(std::string_view text) const;
  std::vector<std::string> masked(std::vector<std::string> texts) const;
  /// How many bytes at the end of the text may be the start of a secret.
  size_t unfinished_in(std::string_view text) const;
  /// By value, what stands in its place.
  const std::map<std::string, std::string>& masks() const { return masks_; }

 private:
  void add(const std::string& value, const std::string& mask);
  void add_passwords_in(const std::string& text);

  std::map<std::string, std::string> masks_;
};

/// Shell commands as records have them. One that held a secret ends in a comment that says so.
std::vector<std::string> masked_commands(std::vector<std::string> commands);
/// The command that such a record stands for: one of `typed`, or else with the environment's values put back. Throws if
/// that cannot be done.
std::string unmasked_command(const std::string& recorded, const std::vector<std::string>& typed);

}  // namespace kslate::keystone
