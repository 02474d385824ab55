// Runs an agent or a check for a record.
#pragma once

#include "keystone/owners/run.h"
#include "keystone/running/secrets.h"
#include "keystone/workspace.h"

namespace kslate::keystone {

/// Takes a program's output as it comes, with the secrets masked.
using Echo = std::function<void(std::string_view)>;

/// Escaped as JSON, even this much binary output fits a write.
inline constexpr size_t kOutputBytes = 128 << 10;

struct Job {
  std::string record;
  Texts command;
  std::filesystem::path folder;
  Git::Environment environment;
  std::string input;
  int64_t limit_seconds = 0;
  size_t kept_bytes = kOutputBytes;
  Echo echo;
};

/// Returns once the program and all that it started have ended.
Output run_job(const Workspace& workspace, const Job& job);

/// What the record's last job has printed so far. It outlasts a kill, until `forget_output`.
Output output_so_far(const Workspace& workspace, const std::string& record);
void forget_output(const Workspace& workspace, const std::string& record);

/// Ends the record's job, if it has one, and waits until its processes are gone.
void stop_job(const Workspace& workspace, const std::string& record);
bool was_stopped(const Output& output);

/// The run or review that this process is a part of; empty if there is none.
std::string enclosing_record(const Workspace& workspace);

}  // namespace kslate::keystone
