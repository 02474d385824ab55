#pragma once

#include "base/process.h"

namespace kslate::keystone {

/// Like `run_process`, but withholds Keystone's tokens for the owners that decide.
Finished run_program(Process process);

/// The text, less the values of the variables that hold keys for kslate, GitHub and models.
std::string without_keys(std::string text);

}  // namespace kslate::keystone
