#pragma once

#include "base/process.h"

namespace kslate::keystone {

/// Like `run_process`, but withholds Keystone's tokens for the owners that decide.
Finished run_program(Process process);

}  // namespace kslate::keystone
